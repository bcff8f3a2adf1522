//! What `verify` and `gate` found, for a terminal and for GitHub.

pub mod gate;
pub mod github;
mod offer;
pub mod verify;

use anstyle::Style;

use super::terminal::{self, FAINT, STRONG, paint};
use crate::base::text::{count, one_line};
use crate::receipt::verify::Finding;

/// One edit can spoil thousands of runs in the same way.
const PLACES_SHOWN: usize = 3;

/// Findings that differ only in their place, in the order that each was first found.
fn grouped(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for finding in findings {
        let place = *places.entry(&finding.message).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(finding);
    }
    groups
}

/// The first few places of a group, then how many more it has.
fn places(group: &[&Finding]) -> Vec<String> {
    let place = |finding: &&Finding| {
        Some(format!(
            "{}{}",
            finding.path.as_ref()?,
            finding.line.map(|line| format!(":{line}")).unwrap_or_default()
        ))
    };
    let mut places: Vec<String> = group.iter().filter_map(place).collect();
    if places.len() > PLACES_SHOWN + 1 {
        let more = places.drain(PLACES_SHOWN..).count();
        places.push(format!("and {}", count(more, "other place")));
    }
    places
}

/// Each group as an indented paragraph under a label. A fix that several share is given once, last.
fn paragraphs(label: &str, style: Style, findings: &[Finding]) -> Vec<String> {
    let (groups, mut lines) = (grouped(findings), Vec::new());
    for (index, group) in groups.iter().enumerate() {
        lines.push(terminal::wrap(
            &format!("  {} ", paint(style, format!("{label}:"))),
            &one_line(&group[0].message),
        ));
        lines.extend(
            places(group).iter().map(|place| format!("    {}", paint(FAINT, one_line(place)))),
        );
        let is_repeated = groups.get(index + 1).is_some_and(|next| next[0].help == group[0].help);
        if let Some(help) = group[0].help.as_ref().filter(|_| !is_repeated) {
            lines
                .push(terminal::wrap(&format!("    {} ", paint(STRONG, "help:")), &one_line(help)));
        }
    }
    lines
}
