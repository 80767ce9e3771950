package sessions

// ServerInfo is what a client needs to know before it shows anything.
type ServerInfo struct {
	Hosting        bool            `json:"hosting" doc:"Clients can make sessions. Otherwise there is just the one of the server's command."`
	Hub            bool            `json:"hub,omitempty" doc:"The sessions are those of a fleet's nodes."`
	Version        string          `json:"version"`
	Directory      string          `json:"directory" doc:"The server's working directory."`
	WorkspaceURL   string          `json:"workspaceUrl,omitempty" doc:"The Coder workspace that the server runs in."`
	PermissionMode string          `json:"permissionMode,omitempty" doc:"What --permission-mode was. Without it, each agent has its own policy."`
	Runtimes       []ServerRuntime `json:"runtimes"`
}

// ServerRuntime is an agent that the server knows.
type ServerRuntime struct {
	Runtime   string `json:"runtime"`
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Enabled   bool   `json:"enabled"`
}

func (r routes) server() {
	serve(r, r.op("GET /v1/server", "getServer", "Describe the server and its runtimes, without starting any"),
		func(call, none) (ServerInfo, error) {
			info := ServerInfo{Hosting: r.Sessions.Hosting(), Version: r.Version, Directory: r.Directory, WorkspaceURL: r.WorkspaceURL}
			info.PermissionMode = modeName(r.Mode)
			offers, err := r.Sessions.Offers()
			for _, o := range offers {
				info.Runtimes = append(info.Runtimes, ServerRuntime{o.Agent, o.Name, o.Installed, o.Enabled})
			}
			return info, err
		})
}
