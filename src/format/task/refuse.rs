//! Tasks that would not run here as their authors meant.

use std::path::Path;

use super::config::Config;
use super::{CONFIG, DOCKERFILE, ENVIRONMENT, INSTRUCTION, SETUP, SOLUTION, TESTS, named};
use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Result};

pub(super) fn unsupported(name: &str, files: &Tree, config: &Config) -> Result<()> {
    let lacking = |what: &str| {
        Error::new(format!("the task `{name}` needs {what}, which sugarpill does not run"))
    };
    if config.has_steps || !files.below("steps").is_empty() {
        return Err(lacking("steps").help("make each step a task of its own"));
    }
    if let Some(need) = config.unmet_need {
        return Err(lacking(need).help("remove that setting from task.toml, or leave the task out"));
    }
    let or_plain = "if the agent is to work on that file, set `plain_environment = true` under [metadata] in task.toml";
    match container_file(files).filter(|_| !config.plain_environment) {
        Some(DOCKERFILE) | None => Ok(()),
        Some(file) => Err(lacking(&format!("Docker Compose ({ENVIRONMENT}/{file})"))
            .help(format!("make the task work in one container, from its Dockerfile; {or_plain}"))),
    }
}

/// The file by which a task's environment would be, to Harbor, a container's build context.
pub fn container_file(files: &Tree) -> Option<&'static str> {
    let environment = files.below(ENVIRONMENT);
    let names =
        ["docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml", DOCKERFILE];
    names.into_iter().find(|name| named(&environment, name).is_some())
}

/// Refuses a link from one part of a task to another, which would dangle or leak the tests.
pub(super) fn links_between_parts(files: &Tree, folder: &Path) -> Result<()> {
    let crosses = |(path, entry): &(&str, &Entry)| match path.split_once('/') {
        Some((ENVIRONMENT | TESTS | SOLUTION, inner)) => entry.leads_outside(inner),
        Some(_) => false,
        None => {
            entry.mode == files::Mode::Link
                && [INSTRUCTION, SETUP, CONFIG, ENVIRONMENT, TESTS, SOLUTION].contains(path)
        }
    };
    match files.iter().find(crosses) {
        Some((path, entry)) => Err(Error::new(format!(
            "is a link to `{}`, outside its part of the task",
            String::from_utf8_lossy(&entry.bytes)
        ))
        .at(folder.join(path))
        .help(
            "replace the link with a copy; a suite's own tests/ and setup.sh serve all its tasks",
        )),
        None => Ok(()),
    }
}
