//! A task's image: built once from its context, and found again by that context's digest.

use std::ffi::OsString;
use std::time::Duration;

use serde_json::Value;

use super::attributes::Attributes;
use super::{Engine, owner};
use crate::base::files::{self, Digest, Entry, Tree};
use crate::base::interrupt;
use crate::error::{Error, Result};
use crate::format::task::DOCKERFILE;
use crate::runner::sandbox::process::Mount;
use crate::runner::sandbox::{Finished, HOST_NAME, Process, Scratch, Termination, supervise};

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
    pub entrypoint: Vec<String>,
    pub(super) user: Option<String>,
    /// The image that containers start from, and the variables that it lacks of this one's.
    pub(super) runnable: String,
    variables: Vec<String>,
    /// Those of its workspace, once that is copied out.
    pub(super) attributes: Attributes,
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
        let list = |pointer: &str| -> Vec<String> {
            let items = described.pointer(pointer).cloned().unwrap_or_default();
            serde_json::from_value(items).unwrap_or_default()
        };
        let has_volumes =
            described[0]["Config"]["Volumes"].as_object().is_some_and(|all| !all.is_empty());
        let (runnable, variables) = match has_volumes && !engine.is_podman() {
            true => (without_settings(engine, &name, &id)?, list("/0/Config/Env")),
            false => (id.clone(), Vec::new()),
        };
        Ok(Ok(Self {
            runnable,
            variables,
            entrypoint: list("/0/Config/Entrypoint"),
            attributes: Attributes::default(),
            engine,
            label: owner::announce(engine, &id)?,
            id,
            workdir: text("/0/Config/WorkingDir"),
            user: text("/0/Config/User"),
        }))
    }

    /// The flags of every container, with these mounts.
    pub(super) fn flags<'a>(
        &self,
        user: &str,
        mounts: impl Iterator<Item = &'a Mount>,
    ) -> Result<Vec<OsString>> {
        let mut flags = vec![
            format!("--label={}", self.label),
            format!("--user={user}"),
            format!("--hostname={HOST_NAME}"),
        ];
        let fixed =
            ["--entrypoint=/bin/sh", "--stop-timeout=0", "--log-driver=none", "--cap-drop=NET_RAW"];
        flags.extend(fixed.map(String::from));
        // SELinux would otherwise deny the mounts.
        flags.push("--security-opt=label=disable".into());
        if self.engine.is_podman() {
            // A snapshot would leave out what lies in a volume.
            flags.extend(["--http-proxy=false", "--image-volume=ignore"].map(String::from));
        }
        flags.extend(self.variables.iter().map(|variable| format!("--env={variable}")));
        let volumes = mounts.map(volume).collect::<Result<Vec<_>>>()?;
        Ok(flags.into_iter().map(OsString::from).chain(volumes).collect())
    }
}

/// Makes an image of another's files alone, and returns its name. Docker cannot ignore a `VOLUME`.
fn without_settings(engine: &Engine, name: &str, id: &str) -> Result<String> {
    let plain = format!("localhost/sugarpill:files-{}", id.trim_start_matches("sha256:"));
    if engine.ask(["image", "inspect", &plain]).is_err() {
        let context = Scratch::new()?;
        let dockerfile = Entry::file(format!("FROM scratch\nCOPY --from={name} / /\n"));
        Tree::from_iter([(DOCKERFILE, dockerfile)]).write(context.path())?;
        engine.ask(["build".as_ref(), "--tag".as_ref(), plain.as_ref(), context.path()])?;
    }
    Ok(plain)
}

pub(super) fn volume(mount: &Mount) -> Result<OsString> {
    let paths = [mount.host.as_os_str(), mount.at.as_os_str()];
    if let Some(path) = paths.iter().find(|path| path.as_encoded_bytes().contains(&b':')) {
        return Err(Error::new("cannot be mounted in a container, since it has a `:`")
            .at(path)
            .help("rename it"));
    }
    let mut flag = OsString::from("--volume=");
    flag.push(paths.join(":".as_ref()));
    flag.push(if mount.writable { "" } else { ":ro" });
    Ok(flag)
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
