//! What makes one run: the agent, its sandbox and workspace, and the graders.

pub mod agent;
pub mod budget;
pub mod grade;
pub mod hooks;
pub mod judge;
pub mod proxy;
pub mod redact;
pub mod sandbox;
mod shell_line;
pub mod workspace;
