//! `length` and `skeleton`: whether a placebo is of the skill's size and shape.

use super::finding::{LintFinding, Severity};
use crate::base::text;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::placebo::LintRule;
use crate::placebo::bundle::{Bundled, bundled};
use crate::placebo::length::{Length, is_within};
use crate::placebo::markup::{self, LineKind, Style};

pub fn length(skill: &Skill, placebo: &Skill) -> Option<LintFinding> {
    let (theirs, ours) = (Length::of(skill.text()), Length::of(placebo.text()));
    let measures =
        [("word", ours.words, theirs.words, 5, 3), ("token", ours.tokens, theirs.tokens, 15, 8)];
    let (unit, ours, theirs, ..) = measures
        .into_iter()
        .find(|(_, ours, theirs, percent, slack)| !is_within(*ours, *theirs, *percent, *slack))?;
    let fix = if ours < theirs { "add" } else { "remove" };
    let message = format!(
        "has {}, the skill {theirs}: {fix} about {}",
        text::count(ours, unit),
        ours.abs_diff(theirs)
    );
    Some(LintFinding::about_file(Severity::Error, LintRule::Length, MAIN_FILE, message))
}

pub fn skeleton(skill: &Skill, placebo: &Skill) -> Option<LintFinding> {
    let counts =
        blocks(placebo).into_iter().zip(blocks(skill)).filter(|(ours, theirs)| ours != theirs);
    let differences: Vec<String> = counts
        .map(|((name, ours), (_, theirs))| {
            format!("{} (the skill {theirs})", text::count(ours, name))
        })
        .collect();
    (!differences.is_empty()).then(|| {
        LintFinding::about_file(
            Severity::Warning,
            LintRule::Skeleton,
            MAIN_FILE,
            format!("has {}", differences.join(", ")),
        )
    })
}

fn blocks(skill: &Skill) -> [(&'static str, usize); 5] {
    let lines = markup::lines(skill.body(), Style::Markdown);
    let count = |kind| lines.iter().filter(|line| line.kind == kind).count();
    let texts = bundled(skill.files())
        .filter(|(path, entry)| matches!(Bundled::of(path, entry), Bundled::Text { .. }));
    [
        ("heading", count(LineKind::Heading)),
        ("list item", count(LineKind::ListItem)),
        ("table row", count(LineKind::TableRow)),
        ("code block", count(LineKind::Fence).div_ceil(2)),
        ("bundled text file", texts.count()),
    ]
}
