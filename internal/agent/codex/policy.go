package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// Codex's names for approval policies, reviewers and sandboxes.
const (
	untrusted = "untrusted"
	onRequest = "on-request"
	never     = "never"

	byUser = "user"
	byAuto = "auto_review"

	readOnly  = "readOnly"
	workspace = "workspaceWrite"
	noSandbox = "dangerFullAccess"
)

// sandboxNames gives each sandbox as the config and a thread's start spell it.
var sandboxNames = map[string]string{readOnly: "read-only", workspace: "workspace-write", noSandbox: "danger-full-access"}

// modes lacks acceptEdits: Codex cannot ask about every command and yet let edits pass.
var modes = []agent.Mode{agent.ModeAsk, agent.ModeAuto, agent.ModePlan, agent.ModeDontAsk, agent.ModeBypass}

// threadSettings is a thread's settings in either of their two spellings.
type threadSettings struct {
	ApprovalPolicy          json.RawMessage
	ApprovalsReviewer       string
	Sandbox, SandboxPolicy  json.RawMessage
	ActivePermissionProfile struct{ ID string }
	CollaborationMode       struct{ Mode string }
	Model                   string
	Effort, ReasoningEffort string
}

func (s threadSettings) policy() policy {
	return policy{
		approval: string(s.ApprovalPolicy), reviewer: s.ApprovalsReviewer,
		sandbox: cmp.Or(string(s.Sandbox), string(s.SandboxPolicy)), profile: s.ActivePermissionProfile.ID,
		plan: s.CollaborationMode.Mode == "plan", model: s.Model, effort: cmp.Or(s.Effort, s.ReasoningEffort),
	}
}

// policy is the settings of a thread.
type policy struct {
	// approval and sandbox are JSON, so that the user's own go back to Codex as they came.
	approval, sandbox string
	reviewer          string
	// profile, if set, names permissions of which sandbox is only a summary.
	profile       string
	plan          bool
	model, effort string
}

func (p policy) approvalName() string { return variant([]byte(p.approval)) }

func (p policy) sandboxType() string {
	return agent.Decode[struct{ Type string }]([]byte(p.sandbox)).Type
}

func (p policy) mode() agent.Mode {
	switch approval, sandbox := p.approvalName(), p.sandboxType(); {
	case p.plan:
		return agent.ModePlan
	case approval == never && sandbox == noSandbox:
		return agent.ModeBypass
	case approval == never:
		return agent.ModeDontAsk
	case approval == untrusted && p.reviewer == byUser:
		return agent.ModeAsk
	case approval == onRequest && p.reviewer != byUser && sandbox != noSandbox:
		return agent.ModeAuto
	}
	return ""
}

// workspaceRules are the user's for the workspace-write sandbox. Codex applies them only to the
// sandbox that a thread opens with.
type workspaceRules struct {
	WritableRoots []string `json:"writable_roots"`
	Network       bool     `json:"network_access"`
	NoTmpdir      bool     `json:"exclude_tmpdir_env_var"`
	NoSlashTmp    bool     `json:"exclude_slash_tmp"`
}

func (r workspaceRules) sandbox(kind string) object {
	if kind != workspace {
		return object{"type": kind}
	}
	return object{
		"type": kind, "writableRoots": append([]string{}, r.WritableRoots...), "networkAccess": r.Network,
		"excludeTmpdirEnvVar": r.NoTmpdir, "excludeSlashTmp": r.NoSlashTmp,
	}
}

// withMode gives p the permissions of a mode. They start from Codex's own, and not from the last
// mode's, so that the user's sandbox and its rules hold wherever the mode allows.
func (p policy) withMode(mode agent.Mode, own policy, rules workspaceRules) policy {
	own.model, own.effort, own.plan = p.model, p.effort, mode == agent.ModePlan
	p = own
	approve := func(approval, reviewer string) { p.approval, p.reviewer = string(encode(approval)), reviewer }
	confine := func(sandbox string) {
		if p.sandboxType() != sandbox {
			p.sandbox, p.profile = string(encode(rules.sandbox(sandbox))), ""
		}
	}
	// A profile of the user's may also forbid reading, which none of Codex's sandboxes does.
	custom := p.profile != "" && !strings.HasPrefix(p.profile, ":") && p.sandboxType() != noSandbox
	switch mode {
	case agent.ModeBypass:
		approve(never, byUser)
		confine(noSandbox)
	case agent.ModeAsk:
		approve(untrusted, byUser)
	case agent.ModeAuto:
		if approve(onRequest, byAuto); !custom {
			confine(workspace)
		}
	case agent.ModeDontAsk:
		if approve(never, byUser); p.sandboxType() == noSandbox {
			confine(workspace)
		} else if own.approvalName() == untrusted && !custom {
			confine(readOnly) // every write needed approval
		}
	case agent.ModePlan:
		// Codex's plan mode is only an instruction to the model, and blocks no write.
		if approve(onRequest, byUser); custom || own.approvalName() == untrusted {
			approve(untrusted, byUser)
		}
		if !custom {
			confine(readOnly)
		}
	}
	return p
}

// matches leaves out the details that Codex fills in.
func (p policy) matches(want policy) bool {
	p.sandbox, want.sandbox = p.sandboxType(), want.sandboxType()
	p.profile = want.profile
	return p == want
}

// addPermissions names the sandbox as the call wants it, unless a profile says more.
func (p policy) addPermissions(params object, sandboxKey string, sandbox any) {
	params["approvalPolicy"], params["approvalsReviewer"] = agent.Decode[any]([]byte(p.approval)), p.reviewer
	if p.profile != "" {
		params["permissions"] = p.profile
	} else {
		params[sandboxKey] = sandbox
	}
}
