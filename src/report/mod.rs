//! Presentation: terminal, Markdown, SVG and HTML.

pub mod failures;
pub mod findings;
pub mod lint;
pub mod mined;
pub mod pilot;
pub mod practice;
pub mod progress;
pub mod proposal;
pub mod publish;
pub mod registration;
pub mod results;
pub mod run;
pub mod status;
mod table;
pub mod tasks;
pub mod terminal;
pub mod triggers;
pub mod verdict;
