//! Making a task's starting files: from its image, its source, `environment/` and setup.sh, in that order.

use std::path::Path;

use super::capture::{Capture, Captured};
use super::script::routes;
use super::{Script, disk, entrypoint, last_words, source};
use crate::base::files::Tree;
use crate::error::{Error, Result};
use crate::format::task::{CONFIG, DOCKERFILE, ENVIRONMENT, SETUP, Task, remove_skills};
use crate::runner::sandbox::{BuildContext, DEFAULT_WORKDIR, Image, Sandbox};

const MAX_BYTES: usize = 1 << 30;

/// Whether an image keeps the skills of its build context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skills {
    Removed,
    /// For the reference solution alone.
    Kept,
}

pub struct Start {
    /// The task, with the working folder that its image names.
    pub task: Task,
    pub sandbox: Sandbox,
    pub captured: Captured,
}

/// Fills the new folder `root`. The inner error is the task's fault, and the outer one this machine's.
pub fn make(task: &Task, sandbox: &Sandbox, skills: Skills, root: &Path) -> Result<Result<Start>> {
    if let Some(setting) = task.unhonoured {
        let fault =
            format!("the task `{}` needs {setting}, which sugarpill does not run", task.name);
        let fix = "remove that setting from task.toml, or leave the task out";
        return Ok(Err(Error::new(fault).at(task.folder.join(CONFIG)).help(fix)));
    }
    let mut task = task.clone();
    let mut sandbox = sandbox.with_resources(task.resources);
    let loaded = source::find(&task).and_then(|found| match found {
        Some(found) => Ok((found.files()?, found.folders())),
        None => Ok(Default::default()),
    });
    let (source, repository) = match loaded {
        Ok(loaded) => loaded,
        Err(fault) => return Ok(Err(fault)),
    };
    sandbox.hide(&repository);
    let files = overlaid(source, &task.environment);
    let mut captured = Captured::default();
    if let Some(container) = task.container.clone() {
        let mut image = match build(&task, container.context, skills)? {
            Ok(image) => image,
            Err(fault) => return Ok(Err(fault)),
        };
        let workdir =
            task.workdir.clone().or(image.workdir.clone()).unwrap_or(DEFAULT_WORKDIR.into());
        image.copy_out(&workdir, root)?;
        task.workdir = Some(workdir);
        let entrypoint = image.entrypoint.clone();
        sandbox = sandbox.in_container(image, &container.settings);
        if let Err(fault) = disk::write_over(&files, root) {
            return Ok(Err(fault));
        }
        if container.settings.follows_harbor
            && let Some(fault) = entrypoint::run(&task, &entrypoint, &sandbox, root)?
        {
            return Ok(Err(fault));
        }
    } else {
        disk::write_new(&files, root)?;
    }
    if let Err(fault) = set_up(&task, &sandbox, root)? {
        return Ok(Err(fault));
    }
    if task.setup.is_none() && task.container.is_none() {
        captured.files = files;
        return Ok(Ok(Start { task, sandbox, captured }));
    }
    let seen_at = sandbox.inside(root, task.workdir.as_deref().unwrap_or(DEFAULT_WORKDIR));
    let capture = Capture {
        task: &task,
        root,
        start: &files,
        room: MAX_BYTES,
        skips: &|_| false,
        seen_at: &seen_at,
    };
    Ok(match capture.read()? {
        Some(captured) => Ok(Start { task, sandbox, captured }),
        None => {
            let maker = if task.setup.is_some() { SETUP } else { "the image" };
            let fault =
                "leaves more than the limit of 100,000 files or 1 GiB outside dependency folders";
            Err(Error::new(format!("{maker} {fault}"))
                .at(&task.folder)
                .help("make the task smaller"))
        }
    })
}

/// The files of `below` with those of `above`, which replace any file or folder in their way.
fn overlaid(mut below: Tree, above: &Tree) -> Tree {
    below.retain(|path, _| disk::folders_above(path).all(|folder| above.get(folder).is_none()));
    for (path, entry) in above.iter() {
        disk::folders_above(path).for_each(|folder| drop(below.remove(folder)));
        below.insert(path, entry.clone());
    }
    below
}

fn build(task: &Task, mut files: Tree, skills: Skills) -> Result<Result<Image>> {
    let emptied = if skills == Skills::Removed { remove_skills(&mut files) } else { Vec::new() };
    let context = BuildContext {
        files: &files,
        emptied: &emptied,
        build_arguments: &routes(),
        time_limit: task.setup_timeout,
    };
    Ok(Image::build(&context)?.map_err(|built| {
        let output = [built.stdout, built.stderr].join(&b'\n');
        let said = last_words(&String::from_utf8_lossy(&output));
        let own = task.folder.join(ENVIRONMENT).join(DOCKERFILE);
        Error::new(format!("the build of the task's image {}{said}", built.exit))
            .at(if own.exists() { own } else { task.folder.join(CONFIG) })
            .help(if said.contains("short-name") {
                "name the base image in full, as in `FROM docker.io/library/golang`, or add \
                 `unqualified-search-registries = [\"docker.io\"]` to Podman's registries.conf"
            } else if emptied.is_empty() {
                "fix the Dockerfile, or raise `build_timeout_sec` under [environment] in task.toml"
            } else {
                "fix the Dockerfile, or raise `build_timeout_sec` under [environment] in task.toml; \
                 the folders of its skills are empty in this build, so that no arm gets them"
            })
    }))
}

fn set_up(task: &Task, sandbox: &Sandbox, root: &Path) -> Result<Result<()>> {
    let Some(setup) = &task.setup else { return Ok(Ok(())) };
    let files = Tree::from_iter([(SETUP, setup.clone())]);
    let ended = Script::new(task, sandbox, ("setup", &files, SETUP), root)?
        .online()
        .run(task.setup_timeout)?;
    if ended.succeeded() {
        return Ok(Ok(()));
    }
    let fault = Error::new(format!("{SETUP} {}{}", ended.how(), last_words(&ended.output())));
    Ok(Err(fault.at(&task.folder).help(
        "fix it: it starts in a copy of environment/, with the network and without your home folder",
    )))
}
