//! The agent of a skill's first study, where nobody has named one.

use crate::error::{Error, Result};
use crate::format::study::terms::AgentKind;
use crate::runner::agent::doctor::Checkup;

/// The first agent that is installed and signed in. The local model is too small to be chosen unasked.
pub fn working() -> Result<AgentKind> {
    let agents = Checkup::of_this_machine(None)?.agents;
    let usable = agents.iter().filter(|agent| agent.usable);
    let mut kinds = usable.filter_map(|agent| agent.name.parse::<AgentKind>().ok());
    kinds.find(|kind| kind.has_tools() && !kind.is_shell_line()).ok_or_else(|| {
        Error::new("no agent on this machine is both installed and signed in").help(
            "for Claude Code, set ANTHROPIC_API_KEY; or with a subscription, set \
             CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints. \
             `sugarpill doctor` has the other agents",
        )
    })
}
