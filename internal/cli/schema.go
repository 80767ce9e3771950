package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSchemaFile = 1 << 20

// readSchema checks only that the file holds a JSON object. The server checks the rest.
func readSchema(path string) (json.RawMessage, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSchemaFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxSchemaFile:
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", path)
	case !utf8.Valid(data):
		return nil, fmt.Errorf("%s is not UTF-8: save it as UTF-8", path)
	}
	var schema json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &schema)); ok {
		return nil, fmt.Errorf("%s is not JSON, at line %d: %w", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	} else if !bytes.HasPrefix(schema, []byte("{")) {
		return nil, fmt.Errorf(`%s must hold a JSON object, such as {"type": "string"}`, path)
	}
	return schema, nil
}
