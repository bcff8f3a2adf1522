//! Running an image's `ENTRYPOINT`.
//!
//! Harbor runs it once, with a command that sleeps, and keeps the container running. Here no process
//! outlives the next. So what it writes is kept, and one that leaves a server is refused.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::last_words;
use crate::base::interrupt;
use crate::error::{Error, Result};
use crate::format::task::Task;
use crate::runner::sandbox::{Process, Sandbox, Termination};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_KEPT: usize = 1 << 20;

const REACHED: &str = "sugarpill: reached by ";
/// The command that it is given: it prints its own id, and a line for each process.
const LIST: &str =
    r#"echo "$0$$"; for it in /proc/[0-9]*/stat; do read -r line <$it && echo "$line"; done; true"#;

/// Says what is wrong, if the task cannot do without what the entrypoint leaves running.
pub fn run(
    task: &Task,
    entrypoint: &[String],
    sandbox: &Sandbox,
    root: &Path,
) -> Result<Option<Error>> {
    let [program, args @ ..] = entrypoint else { return Ok(None) };
    let process = Process::new(program, root).args(args).args(["sh", "-c", LIST, REACHED]);
    let process = process.workdir(task.workdir.as_deref()).network(true).output_kept(OUTPUT_KEPT);
    let finished = process.timeout(TIME_LIMIT.min(task.setup_timeout)).run(sandbox)?;
    if finished.exit == Termination::Interrupted {
        return Err(interrupt::error());
    }
    let printed = String::from_utf8_lossy(&finished.stdout);
    let fault = match printed.split_once(REACHED).map(|(_, listing)| left_running(listing)) {
        Some(None) => return Ok(None),
        Some(Some(server)) => format!("leaves `{server}` running, which sugarpill does not keep"),
        None => {
            let said = last_words(&String::from_utf8_lossy(&finished.stderr));
            format!("{} before it ran the command that it was given{said}", finished.exit)
        }
    };
    let fix = "end the Dockerfile with `ENTRYPOINT []`, and let the agent and the grader start what they need";
    Ok(Some(Error::new(format!("the image's ENTRYPOINT {fault}")).at(&task.folder).help(fix)))
}

/// The name of a process that the entrypoint started, apart from those that lead to our command.
fn left_running(listing: &str) -> Option<&str> {
    let mut lines = listing.lines();
    let own: u32 = lines.next()?.parse().ok()?;
    let processes: BTreeMap<u32, (&str, u32)> = lines.filter_map(living).collect();
    let parent = |id: &u32| processes.get(id).map(|(_, parent)| *parent).filter(|id| *id > 1);
    let ours: Vec<u32> = std::iter::successors(Some(own), parent).collect();
    // What began before the entrypoint, and its children, are the sandbox's own.
    let is_earlier = |id: u32| ours.last().is_some_and(|first| id < *first);
    let mut left = processes.iter().filter(|(id, _)| {
        !ours.contains(id) && !is_earlier(**id) && !parent(id).is_some_and(is_earlier)
    });
    left.next().map(|(_, (name, _))| *name)
}

/// Reads `id (name) state parent ...`, unless the process has ended.
fn living(line: &str) -> Option<(u32, (&str, u32))> {
    let (id, rest) = line.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    Some((id.parse().ok()?, (name, fields.next()?.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_told_from_a_wrapper_and_the_sandboxs_own_timer() {
        let plain =
            "6\n1 (sh) S 0\n3 (sh) S 1\n4 (tini) S 1\n5 (sleep) S 3\n6 (sh) R 4\n7 (gone) Z 1\n";
        assert_eq!(left_running(plain), None);
        assert_eq!(left_running(&format!("{plain}8 (my (db)) S 1\n")), Some("my (db)"));
    }
}
