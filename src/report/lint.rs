//! The lint's findings, for the terminal.

use std::path::Path;

use crate::placebo::Finding;

pub fn render(folder: &Path, findings: &[Finding]) -> String {
    findings.iter().map(|finding| format!("{}: {finding}\n", folder.display())).collect()
}
