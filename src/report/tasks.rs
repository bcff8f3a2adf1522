//! What `tasks check`, `tasks generate` and `tasks import` print.

use std::fmt::Write as _;

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, Table, paint, wrap};
use crate::base::text::{self, count};
use crate::tasks::check::{Checked, CheckedTask, TaskFinding};
use crate::tasks::generate::{Draft, Evaluable, Generated};
use crate::tasks::import::Imported;

/// How many findings of one kind are printed. The rest are only counted.
const SHOWN_ALIKE: usize = 5;

pub fn render(checked: &Checked) -> String {
    let mut table = Table::new(["task", "reference", "untouched", "check"]);
    for task in &checked.tasks {
        let outcome = match (task.passed, task.findings.len()) {
            (false, _) => paint(BAD, "FAILED"),
            (true, 0) => paint(GOOD, "ok"),
            (true, warnings) => format!("{}, {}", paint(GOOD, "ok"), count(warnings, "warning")),
        };
        table.row([
            text::one_line(&task.name),
            grades(task, &task.reference),
            grades(task, &task.untouched),
            outcome,
        ]);
    }
    let mut page = format!("{table}\n");
    let groups = checked.grouped();
    for (index, (finding, _)) in groups.iter().enumerate() {
        let alike = |groups: &[(&TaskFinding, _)]| {
            groups
                .iter()
                .filter(|(other, _)| {
                    (other.kind, other.severity) == (finding.kind, finding.severity)
                })
                .count()
        };
        match alike(&groups[..index]) {
            earlier if earlier < SHOWN_ALIKE => page += &explain(finding),
            SHOWN_ALIKE => {
                let more = format!(
                    "and {} more of the kind `{}`; `--format json` lists all",
                    alike(&groups[index..]),
                    finding.kind
                );
                let _ = writeln!(page, "{}\n", paint(FAINT, more));
            }
            _ => {}
        }
    }
    page + &summary(checked)
}

fn grades(task: &CheckedTask, grades: &[Option<bool>]) -> String {
    let passes = grades.iter().filter(|passed| **passed == Some(true)).count();
    match grades {
        [] if task.judged => paint(FAINT, "judged"),
        [] => paint(FAINT, "not run"),
        [None] => "unfinished".into(),
        _ if passes == 0 => "fails".into(),
        _ if passes == grades.len() => "passes".into(),
        _ => format!("passes {passes} of {}", grades.len()),
    }
}

fn explain(finding: &TaskFinding) -> String {
    let label = if finding.fails() { paint(BAD, "failed:") } else { paint(CAUTION, "warning:") };
    let help = finding.help.as_ref().map_or(String::new(), |help| {
        wrap(&format!("  {} ", paint(STRONG, "help:")), &text::visible(help)) + "\n"
    });
    format!("{label} {}\n{help}\n", text::visible(&finding.to_string()))
}

fn summary(checked: &Checked) -> String {
    let (all, suite) =
        (count(checked.tasks.len(), "task"), text::one_line(&checked.suite.to_string_lossy()));
    let failed = checked.tasks.iter().filter(|task| !task.passed).count();
    match (checked.passed(), failed) {
        (true, _) if checked.against_skill => {
            format!("{} {suite}: {all} checked, also against the skill", paint(GOOD, "PASSED"))
        }
        (true, _) => format!(
            "{} {suite}: {all} checked; `--study NAME` also looks for the skill in them",
            paint(GOOD, "PASSED")
        ),
        (false, 0) => format!("{} {suite}: its shared files are at fault", paint(BAD, "FAILED")),
        (false, _) => format!("{} {suite}: {failed} of {all} cannot be used", paint(BAD, "FAILED")),
    }
}

/// One line for a draft, which says whether it was kept.
pub fn progress(draft: &Draft) -> String {
    let fate = if draft.kept { paint(GOOD, "kept     ") } else { paint(FAINT, "set aside") };
    format!("  {fate} {}", text::one_line(&draft.name))
}

pub fn render_generated(generated: &Generated) -> String {
    let answer = match generated.evaluable {
        Evaluable::Yes => paint(GOOD, "yes"),
        Evaluable::Environment => paint(CAUTION, "only with more environment"),
        Evaluable::No => paint(BAD, "no"),
        Evaluable::Unclear => paint(CAUTION, "no clear answer"),
    };
    let mut page = format!(
        "Can the skill be evaluated? {answer}\n{}\n\n",
        wrap("  ", &text::one_line(&generated.reason))
    );
    for draft in &generated.drafts {
        let _ = writeln!(
            page,
            "{}\n{}",
            progress(draft),
            wrap(&" ".repeat(12), &text::visible(&draft.reason))
        );
    }
    if !generated.left_out.is_empty() {
        let unseen = format!("The model was not shown {}.", generated.left_out.join(", "));
        let _ = writeln!(page, "{}", wrap("", &text::one_line(&unseen)));
    }
    if generated.drafts.is_empty() {
        return page + "Nothing was drafted. `--force` drafts anyway.";
    }
    let cost = generated.cost_usd.map_or(String::new(), |usd| format!(" that cost ${usd:.2}"));
    let next = match generated.kept() {
        0 => "A stronger `--model` may do better.".to_owned(),
        _ => format!(
            "They are in {}, marked as model-written. Read them before you register.",
            text::one_line(&generated.suite.to_string_lossy())
        ),
    };
    format!(
        "{page}\nKept {} of the {} wanted, after {}{cost}.\n{next}",
        generated.kept(),
        count(generated.wanted, "task"),
        count(generated.questions, "question")
    )
}

pub fn render_imported(imported: &Imported) -> String {
    let mut table = Table::new(["task", "status", "graded by"]);
    for task in &imported.tasks {
        let graders = [
            task.scripted.then(|| "test.sh".to_owned()),
            (task.assertions > 0).then(|| count(task.assertions, "assertion")),
        ];
        table.row([
            task.name.clone(),
            task.status.to_string(),
            graders.into_iter().flatten().collect::<Vec<_>>().join(" and "),
        ]);
    }
    let notes = import_notes(imported);
    let gap = if notes.is_empty() { "" } else { "\n" };
    if imported.kept().next().is_none() {
        return format!("{table}\n{notes}{gap}None of the evals could be made a task.");
    }
    let judge = if imported.kept().any(|task| task.assertions > 0) {
        "Assertions need a `judge` in the pre-registration.\n"
    } else {
        ""
    };
    let suite = text::shell_word(&imported.suite.to_string_lossy());
    format!(
        "{table}\n{notes}{gap}{} in {suite}. If the skill was tuned on these evals, they \
            will flatter it.\n{judge}Next: `sugarpill tasks check {suite}`.",
        count(imported.kept().count(), "task"),
    )
}

/// Each note once, with the tasks that it is about.
fn import_notes(imported: &Imported) -> String {
    let mut tasks_by_note: Vec<(&str, Vec<&str>)> = Vec::new();
    for task in &imported.tasks {
        for note in &task.notes {
            match tasks_by_note.iter_mut().find(|(known, _)| known == note) {
                Some((_, tasks)) => tasks.push(&task.name),
                None => tasks_by_note.push((note, vec![&task.name])),
            }
        }
    }
    let of_tasks = tasks_by_note.into_iter().map(|(note, mut tasks)| {
        tasks.dedup();
        match tasks[..] {
            [first, _, _, _, ..] => format!("{first} and {} more: {note}", tasks.len() - 1),
            _ => format!("{}: {note}", tasks.join(", ")),
        }
    });
    let lead = format!("{} ", paint(CAUTION, "note:"));
    let notes = imported.notes.iter().cloned().chain(of_tasks);
    notes.map(|note| wrap(&lead, &text::one_line(&note)) + "\n").collect()
}
