//! What a study claimed, in plain words.
//!
//! It is worded from the metrics that decided. The author's own sentence may promise anything.

use super::document::{Cell, plain, small};
use crate::base::text::count;
use crate::format::study::Lock;
use crate::format::study::rule::{Direction, Primary};
use crate::format::trial::metric;
use crate::receipt::standing::{StudyStanding, TaskOwner};

/// The claim, with the model and the tasks below it.
pub fn cell(study: &StudyStanding) -> Cell {
    let Some(lock) = study.lock() else { return Vec::new() };
    let model = study.ran_on().map(|model| small(format!("on {model}")));
    [plain(promise(lock))]
        .into_iter()
        .chain(model)
        .chain([small(tasks(lock, study.tasks))])
        .collect()
}

/// `passes more often by at least 15 points, on claude-haiku-4-5, with 8 drafted tasks`.
pub fn sentence(study: &StudyStanding) -> Option<String> {
    let lock = study.lock()?;
    Some(format!("{}, on {}, with {}", promise(lock), study.ran_on()?, tasks(lock, study.tasks)))
}

fn promise(lock: &Lock) -> String {
    lock.terms.rule.primary.iter().map(in_words).collect::<Vec<_>>().join("; ")
}

fn in_words(primary: &Primary) -> String {
    let raises = format!("raises `{}`", primary.metric);
    let lowers = format!("lowers `{}`", primary.metric);
    let (more, less) = match primary.metric.as_str() {
        metric::PASS => ("passes more often", "passes less often"),
        metric::SCORE => ("scores higher", "scores lower"),
        metric::PREFERENCE => ("is preferred more often", "is preferred less often"),
        metric::LINES_ADDED => ("adds more lines", "adds fewer lines"),
        metric::FILES_CREATED => ("creates more files", "creates fewer files"),
        metric::COST_USD => ("costs more", "costs less"),
        metric::INPUT_TOKENS => ("reads more tokens", "reads fewer tokens"),
        metric::OUTPUT_TOKENS => ("writes more tokens", "writes fewer tokens"),
        metric::TURNS => ("takes more turns", "takes fewer turns"),
        metric::DURATION_S => ("takes longer", "takes less time"),
        _ => (&*raises, &*lowers),
    };
    let change = if primary.direction == Direction::Increase { more } else { less };
    format!("{change} by at least {}", primary.minimum_effect)
}

fn tasks(lock: &Lock, owner: TaskOwner) -> String {
    let number = lock.suite.tasks.len();
    let tasks = count(number, if lock.is_private() { "private task" } else { "task" });
    let drafted = lock.suite.tasks.iter().filter(|task| task.written_by.is_some()).count();
    match owner {
        TaskOwner::Described if drafted == number => {
            format!("{tasks} drafted from its description")
        }
        TaskOwner::Collection | TaskOwner::Described => format!("{tasks} of the collection's"),
        TaskOwner::Author => format!("{tasks} of the author's"),
        TaskOwner::Drafted if drafted == number => count(number, "drafted task"),
        TaskOwner::Drafted => format!("{tasks}, {drafted} of them drafted"),
    }
}
