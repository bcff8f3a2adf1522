//! What `register` tells the user.

use super::terminal::{self, BAD, GOOD, paint};
use crate::base::text;
use crate::error::{Exit, shown};
use crate::format::study::lock::Origin;
use crate::materials::placebo::LintFinding;
use crate::protocol::register::{Linted, Registration, Summary};

/// Prints a registration or the reason for its refusal, and gives the exit code.
pub fn print(registration: &Registration) -> Exit {
    let refused = |what: &str| {
        terminal::print(format!("{} {what} Nothing was written.", paint(BAD, "Not registered:")));
        Exit::Failed
    };
    match registration {
        Registration::Done(summary) => {
            print_findings(&summary.placebos);
            summary.tasks.iter().flat_map(|tasks| tasks.warnings()).for_each(terminal::warn);
            summary.warnings.iter().for_each(terminal::warn);
            terminal::print(describe(summary));
            Exit::Fine
        }
        Registration::PlacebosFail(placebos) => {
            print_findings(placebos);
            let is_generated = |placebo: &&Linted| placebo.origin == Origin::Generated;
            if placebos
                .iter()
                .filter(is_generated)
                .any(|placebo| placebo.findings.iter().any(LintFinding::fails))
            {
                terminal::note(
                    "If the skill has changed since, `sugarpill placebo generate` writes the generated placebos again.",
                );
            }
            refused("a placebo fails the lint.")
        }
        Registration::TasksFail(tasks) => {
            terminal::print(super::tasks::render(tasks));
            refused("the tasks fail their checks.")
        }
    }
}

fn print_findings(placebos: &[Linted]) {
    for placebo in placebos.iter().filter(|placebo| !placebo.findings.is_empty()) {
        terminal::print(super::lint::render(shown(&placebo.folder), &placebo.findings));
    }
}

fn describe(summary: &Summary) -> String {
    let lock = &summary.lock;
    let Some(commit) = summary.commit else {
        return format!("{} is registered already, and has not changed.", lock.study);
    };
    let arms: Vec<&str> = lock.arms.iter().map(|arm| arm.name.as_str()).collect();
    let sizes = [
        (lock.suite.tasks.len(), "task"),
        (lock.terms.trials as usize, "trial"),
        (lock.terms.agent.models.len(), "model"),
        (arms.len(), "arm"),
    ];
    let mut rows = vec![
        ("claim", lock.terms.claim.clone()),
        ("arms", arms.join(", ")),
        (
            "runs",
            format!(
                "at most {} ({})",
                lock.planned_runs(),
                sizes.map(|(size, noun)| text::count(size, noun)).join(" x ")
            ),
        ),
    ];
    if lock.attempt > 1 {
        let earlier: Vec<&str> = lock.earlier_attempts.iter().map(|study| study.as_str()).collect();
        rows.push((
            "attempt",
            format!(
                "{} at this skill, after {}: each halves alpha",
                lock.attempt,
                earlier.join(", ")
            ),
        ));
    }
    rows.extend(summary.kept_description.as_ref().map(|kept| {
        ("shared", format!("the placebos' description keeps \"{kept}\" (`trigger:` replaces it)"))
    }));
    rows.extend(lock.skill.plugin.as_ref().map(|plugin| ("subject", plugin.summary())));
    if !lock.skill.left_out.is_empty() {
        rows.push(("left out", lock.skill.left_out.join(", ")));
    }
    let rows: Vec<String> = rows
        .iter()
        .map(|(name, value)| terminal::wrap(&format!("  {name:9}"), &text::one_line(value)))
        .collect();
    format!(
        "{} {} in commit {:.7}\n{}",
        paint(GOOD, "Registered"),
        lock.study,
        commit.to_string(),
        rows.join("\n")
    )
}
