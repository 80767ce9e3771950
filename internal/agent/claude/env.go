package claude

// protocolEnv is added to the agent's environment.
var protocolEnv = []string{
	// Only the idle state tells the end of a turn: several results can come before it.
	"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1",
	// A prompt reaches the transcript before the model is called, so that a crash keeps it.
	"CLAUDE_CODE_EAGER_FLUSH=1",
	"CLAUDE_CODE_ENTRYPOINT=sdk-cli",
}

// Marker reports whether an environment variable is one that a parent Claude Code leaves in its
// shell. An agent that inherits these takes itself for a part of the parent's session.
func Marker(name, value string) bool {
	switch name {
	case "CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT",
		"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR",
		"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		"CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "CLAUDE_CODE_EAGER_FLUSH":
		return true
	case "GIT_EDITOR":
		return value == "true" // any other editor is the user's
	}
	return false
}
