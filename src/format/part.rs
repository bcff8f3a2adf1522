//! The kinds of thing that a plugin holds.

use crate::base::text::keywords;

keywords! {
    pub enum Part {
        Skills = "skills",
        Commands = "commands",
        Subagents = "subagents",
        Hooks = "hooks",
        McpServers = "mcp-servers",
    }
}
