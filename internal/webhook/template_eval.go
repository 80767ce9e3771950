package webhook

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
	"time"
)

// maxSteps bounds loops within loops.
const maxSteps = 100_000

// evaluator runs a template once. Its errors quote the template, never a value.
type evaluator struct {
	// checking takes every branch, to find mistakes that only some events would meet.
	checking bool
	// While checking, begun is set once every path to here has written something, and likeJSON if
	// some path begins as JSON does.
	begun, likeJSON bool

	out       output
	variables []variable
	steps     int
}

type variable struct {
	name  string
	value any
}

var errBreak, errContinue = errors.New("break"), errors.New("continue")

func branchOf(node parse.Node) *parse.BranchNode {
	switch n := node.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	}
	return nil
}

func (ev *evaluator) list(dot any, list *parse.ListNode) error {
	if ev.steps++; ev.steps > maxSteps {
		return errors.New("it takes too many steps")
	}
	if list == nil {
		return nil
	}
	ev.steps += len(list.Nodes)
	for _, node := range list.Nodes {
		if err := ev.node(dot, node); err != nil {
			return err
		}
	}
	return nil
}

func (ev *evaluator) node(dot any, node parse.Node) error {
	switch n := node.(type) {
	case *parse.TextNode:
		ev.noteStart(n.Text)
		return ev.out.text(n.Text)
	case *parse.ActionNode:
		value, err := ev.pipeline(dot, n.Pipe)
		if err != nil || len(n.Pipe.Decl) > 0 {
			return err
		}
		if ev.checking {
			ev.noteStart([]byte(textOf(value)))
			return nil
		}
		return ev.out.value(value)
	case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
		return ev.branch(dot, branchOf(n))
	case *parse.BreakNode:
		return ev.jump(errBreak)
	case *parse.ContinueNode:
		return ev.jump(errContinue)
	}
	return fmt.Errorf("%s is not supported", node)
}

func (ev *evaluator) noteStart(text []byte) {
	if ev.checking && !ev.begun {
		ev.begun, ev.likeJSON = !blank(text), ev.likeJSON || opensJSON(text)
	}
}

func (ev *evaluator) jump(to error) error {
	if ev.checking {
		return nil
	}
	return to
}

func (ev *evaluator) branch(dot any, b *parse.BranchNode) error {
	defer func(outer int) { ev.variables = ev.variables[:outer] }(len(ev.variables))
	value, err := ev.pipeline(dot, b.Pipe)
	if err != nil {
		return err
	}
	if b.NodeType == parse.NodeRange && !ev.checking && !iterable(value) {
		value = nil // as for a field of an input that was cut into a string
	}
	before := ev.begun
	if truth(value) || ev.checking {
		switch b.NodeType {
		case parse.NodeRange:
			err = ev.loop(value, b)
		case parse.NodeWith:
			err = ev.list(value, b.List)
		default:
			err = ev.list(dot, b.List)
		}
		if err != nil || !ev.checking {
			return err
		}
	}
	inBranch := ev.begun
	ev.begun = before
	err = ev.list(dot, b.ElseList)
	ev.begun = ev.begun && inBranch
	return err
}

func iterable(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

func (ev *evaluator) loop(over any, b *parse.BranchNode) error {
	var keys, elements []any
	switch over := over.(type) {
	case []any:
		for i, element := range over {
			keys, elements = append(keys, float64(i)), append(elements, element)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(over)) {
			keys, elements = append(keys, key), append(elements, over[key])
		}
	case nil:
	default:
		return fmt.Errorf("range %s: it is not a list or an object", b.Pipe)
	}
	if ev.checking {
		keys, elements = []any{nil}, []any{nil}
	}
	outer := len(ev.variables)
	for i, element := range elements {
		ev.variables = ev.variables[:outer]
		values := []any{keys[i], element}
		for j, declared := range b.Pipe.Decl {
			ev.variable(declared.Ident[0]).value = values[len(values)-len(b.Pipe.Decl)+j]
		}
		if err := ev.list(element, b.List); errors.Is(err, errBreak) {
			break
		} else if err != nil && !errors.Is(err, errContinue) {
			return err
		}
	}
	return nil
}

// variable makes up one that the parser let pass, though its declaration has not run.
func (ev *evaluator) variable(name string) *variable {
	for i := len(ev.variables) - 1; i >= 0; i-- {
		if ev.variables[i].name == name {
			return &ev.variables[i]
		}
	}
	return &variable{}
}

func (ev *evaluator) pipeline(dot any, pipe *parse.PipeNode) (value any, err error) {
	var piped []any
	for _, command := range pipe.Cmds {
		if value, err = ev.term(dot, command.Args[0], command.Args[1:], piped); err != nil {
			return nil, err
		}
		piped = []any{value}
	}
	for _, declared := range pipe.Decl {
		if name := declared.Ident[0]; pipe.IsAssign {
			ev.variable(name).value = value
		} else {
			ev.variables = append(ev.variables, variable{name, value})
		}
	}
	return value, nil
}

// term evaluates a node, which if it is a function or a method takes the operands, then piped.
func (ev *evaluator) term(dot any, node parse.Node, operands []parse.Node, piped []any) (value any, err error) {
	args := make([]any, len(operands), len(operands)+len(piped))
	for i, operand := range operands {
		if args[i], err = ev.term(dot, operand, nil, nil); err != nil {
			return nil, err
		}
	}
	args = append(args, piped...)
	var path []string
	switch n := node.(type) {
	case *parse.IdentifierNode:
		return call(n.Ident, args, ev.out.isJSON)
	case *parse.FieldNode:
		value, path = dot, n.Ident
	case *parse.VariableNode:
		value, path = ev.variable(n.Ident[0]).value, n.Ident[1:]
	case *parse.ChainNode:
		value, err = ev.term(dot, n.Node, nil, nil)
		path = n.Field
	case *parse.PipeNode:
		value, err = ev.pipeline(dot, n)
	case *parse.DotNode:
		value = dot
	case *parse.StringNode:
		value = n.Text
	case *parse.BoolNode:
		value = n.True
	case *parse.NumberNode:
		value = n.Float64
	}
	for i := 0; i < len(path) && err == nil; i++ {
		if t, ok := value.(time.Time); ok && i == len(path)-1 {
			return method(t, path[i], args)
		}
		value, err = ev.field(value, path[i])
	}
	if err == nil && len(args) > 0 {
		err = fmt.Errorf("%s is not a function", node)
	}
	return value, err
}

// field is nil for what the data lacks, since one template serves events of many types.
func (ev *evaluator) field(of any, name string) (any, error) {
	switch of := of.(type) {
	case nil:
		return nil, nil
	case map[string]any:
		return of[name], nil
	case time.Time:
		return method(of, name, nil)
	case record:
		for known, value := range of {
			if strings.EqualFold(known, strings.ReplaceAll(name, "_", "")) {
				return value, nil
			}
		}
		return nil, fmt.Errorf("there is no field .%s: use .%s", name, strings.Join(slices.Sorted(maps.Keys(of)), ", ."))
	}
	if !ev.checking {
		return nil, nil // the data's shapes vary too: an input that was cut is a string
	}
	return nil, fmt.Errorf("there is no field .%s in a text, a number or a list", name)
}

func method(t time.Time, name string, args []any) (any, error) {
	switch {
	case name == "Format" && len(args) == 1:
		return bounded(t.Format(textOf(args[0])))
	case name == "Unix" && len(args) == 0:
		return float64(t.Unix()), nil
	case name == "UnixMilli" && len(args) == 0:
		return float64(t.UnixMilli()), nil
	case name == "UTC" && len(args) == 0:
		return t.UTC(), nil
	case name == "Local" && len(args) == 0:
		return t.Local(), nil
	}
	return nil, fmt.Errorf("a time has .Format LAYOUT, .Unix, .UnixMilli, .UTC and .Local, not .%s", name)
}
