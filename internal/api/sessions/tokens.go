package sessions

import (
	"fmt"
	"net/http"
	"time"

	"github.com/agentapi/agentapi/internal/access"
)

type tokenBody struct {
	Name      string         `json:"name" doc:"Who holds it, as the audit trail will say."`
	Scopes    []access.Scope `json:"scopes" doc:"Of read, send, approve, terminal and admin."`
	SessionID string         `json:"sessionId,omitempty" doc:"The only session that it may use."`
	ExpiresAt time.Time      `json:"expiresAt,omitzero" required:"false"`
}

// NewToken is a token with its secret.
type NewToken struct {
	access.Token
	Secret string `json:"token" doc:"Shown only now."`
}

// TokenList is the tokens in force.
type TokenList struct {
	Tokens []access.Token `json:"tokens"`
}

// TokenRevoked is the reply to a revocation.
type TokenRevoked struct {
	Revoked bool `json:"revoked"`
}

// AuditPage is a part of the audit trail.
type AuditPage struct {
	Entries []access.AuditEntry `json:"entries" doc:"Newest first."`
}

const auditPage, maxAuditPage = 100, 1000

func (r routes) tokens() {
	serve(r, r.op("POST /v1/tokens", "createToken", "Make a scoped token").answers(http.StatusCreated), r.createToken)
	serve(r, r.op("GET /v1/tokens", "listTokens", "List the scoped tokens in force"),
		func(call, none) (TokenList, error) { return TokenList{r.Tokens.List()}, nil })
	serve(r, r.op("DELETE /v1/tokens/{tokenId}", "revokeToken", "Revoke a token, and end its open streams"),
		func(c call, _ none) (TokenRevoked, error) {
			return TokenRevoked{true}, r.Tokens.Revoke(c.PathValue("tokenId"))
		})
	serve(r, r.op("GET /v1/audit", "listAudit", "List who sent, approved and changed what",
		numberParam("limit", fmt.Sprintf("The default is %d, and the most %d.", auditPage, maxAuditPage), 1),
		numberParam("before", "Only the entries before this ID.", 1)), r.audit)
}

func (r routes) createToken(c call, in tokenBody) (NewToken, error) {
	if in.SessionID != "" && r.Fleet != nil {
		if _, err := r.Fleet.Session(c.Context(), in.SessionID); err != nil {
			return NewToken{}, invalid("%v", err)
		}
	} else if in.SessionID != "" {
		s, err := r.Sessions.Get(in.SessionID)
		if err != nil {
			return NewToken{}, invalid("%v", err)
		}
		in.SessionID = s.ID()
	}
	token, secret, err := r.Tokens.Create(access.Token{Name: in.Name, Scopes: in.Scopes, SessionID: in.SessionID, ExpiresAt: in.ExpiresAt})
	if err == nil {
		access.Note(c.Context(), "tokenId", token.ID)
		access.Note(c.Context(), "name", token.Name)
		access.Note(c.Context(), "scopes", fmt.Sprint(token.Scopes))
	}
	return NewToken{token, secret}, err
}

func (r routes) audit(c call, _ none) (AuditPage, error) {
	limit, err := c.number("limit", 1, auditPage)
	if err != nil {
		return AuditPage{}, err
	}
	before, err := c.number("before", 1, 0)
	if err != nil {
		return AuditPage{}, err
	}
	entries, err := r.Trail.Entries(int64(before), min(limit, maxAuditPage))
	return AuditPage{entries}, err
}
