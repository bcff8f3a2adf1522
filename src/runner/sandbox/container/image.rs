//! A task's image: built once from its context, and found again by that context's digest.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::{Engine, owner};
use crate::base::files::{self, Digest, Entry, Tree};
use crate::base::interrupt;
use crate::error::{Error, Result};
use crate::format::task::DOCKERFILE;
use crate::runner::sandbox::{Finished, Process, Scratch, Termination, supervise};

/// With the value `never`, a base image that is not on this machine is an error.
const PULL: &str = "SUGARPILL_PULL";
const BUILD_OUTPUT_KEPT: usize = 64 << 10;

/// What an image is built from.
pub struct BuildContext<'a> {
    pub files: &'a Tree,
    /// Folders that stay in the context, empty, so that a `COPY` of one still works.
    pub emptied: &'a [String],
    /// The user's proxies.
    pub build_arguments: &'a [(&'a str, String)],
    pub time_limit: Duration,
}

pub struct Image {
    pub(super) engine: &'static Engine,
    /// What marks its containers and snapshots as this process's.
    pub(super) label: String,
    pub id: String,
    /// The folder that its `WORKDIR` names, unless that is the root.
    pub workdir: Option<String>,
    pub(super) user: Option<String>,
}

impl Image {
    /// Finds or builds the image. The inner error is a build that failed.
    pub fn build(context: &BuildContext) -> Result<Result<Self, Finished>> {
        let engine = Engine::find()?;
        let name = format!("localhost/sugarpill:{}", context.digest());
        let inspect = || engine.ask(["image", "inspect", &name]);
        let described = match inspect() {
            Ok(described) => described,
            Err(_) => match context.build(engine, &name)? {
                built if built.exit.success() => inspect()?,
                built if built.exit == Termination::Interrupted => return Err(interrupt::error()),
                built => return Ok(Err(built)),
            },
        };
        let described: Value = serde_json::from_str(&described).unwrap_or_default();
        let text = |pointer: &str| {
            let text = described.pointer(pointer)?.as_str()?.trim_end_matches('/');
            (!text.is_empty()).then(|| text.to_owned())
        };
        let id = text("/0/Id").ok_or_else(|| engine.fault("image inspect", b"it gave no id"))?;
        let id = format!("sha256:{}", id.trim_start_matches("sha256:"));
        Ok(Ok(Self {
            engine,
            label: owner::announce(engine, &id)?,
            id,
            workdir: text("/0/Config/WorkingDir"),
            user: text("/0/Config/User"),
        }))
    }

    /// Copies a folder of the image to the new folder `to`, which stays empty if there is none.
    pub fn copy_out(&self, folder: &str, to: &Path) -> Result<()> {
        let engine = self.engine;
        files::create_folder(to)?;
        // Creating a container makes its working folder, if the image lacks it.
        let container = engine.ask([
            "create",
            "--network=none",
            "--entrypoint=/bin/sh",
            &format!("--label={}", self.label),
            &format!("--workdir={folder}"),
            &self.id,
        ])?;
        let copied = engine.ask(["cp".as_ref(), Path::new(&format!("{container}:{folder}/.")), to]);
        engine.ask(["rm", "--force", "--volumes", &container])?;
        let is_missing = |error: &Error| error.message.contains("could not be found on container");
        copied.map(drop).or_else(|error| if is_missing(&error) { Ok(()) } else { Err(error) })
    }
}

impl BuildContext<'_> {
    /// Unlike a tree's digest, this covers which files are executable, since the image keeps that.
    fn digest(&self) -> Digest {
        let executable =
            self.files.iter().filter(|(_, entry)| entry.mode == files::Mode::Executable);
        let names: Vec<&str> = executable.map(|(path, _)| path).collect();
        Digest::of(format!(
            "{}\n{}\n\n{}",
            self.files.digest(),
            names.join("\n"),
            self.emptied.join("\n")
        ))
    }

    fn build(&self, engine: &Engine, name: &str) -> Result<Finished> {
        let (scratch, mut context) = (Scratch::new()?, self.files.clone());
        if let Some(text) = context.get(DOCKERFILE).and_then(Entry::decoded) {
            context.insert(DOCKERFILE, Entry::file(text));
        }
        context.write(scratch.path())?;
        for folder in self.emptied {
            files::create_folder(&scratch.path().join(folder))?;
        }
        let mut command = engine.command(["build", "--force-rm", "--network=host", "--tag", name]);
        if engine.is_podman() {
            // Podman would pass on a proxy's password too.
            command.args(["--http-proxy=false", "--format=docker"]);
            command.args(
                std::env::var(PULL).is_ok_and(|pull| pull == "never").then_some("--pull=never"),
            );
        }
        command.args(
            self.build_arguments.iter().map(|(name, value)| format!("--build-arg={name}={value}")),
        );
        command.args(["--file", DOCKERFILE, "."]).current_dir(scratch.path());
        let limits = Process::new(&engine.program, scratch.path())
            .timeout(self.time_limit)
            .output_kept(BUILD_OUTPUT_KEPT);
        supervise::run(command, &limits, engine.kind, |_| Ok(Box::new(|| None)), &mut |_| true)
    }
}
