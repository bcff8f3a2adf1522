//! The sandbox of choice on Linux: its own mounts, processes and network.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;

use super::limits::Watch;
use super::route::{Accepting, cannot_listen};
use super::supervise::Check;
use super::view::View;
use super::{HOST_NAME, Process, namespace, usage};
use crate::base::interrupt;
use crate::error::{Error, IoContext, Result};

/// The sandbox's process 1. When it exits, the kernel ends all the others. The `+` that it prints
/// shows that bubblewrap started. Then it waits for a line, while we open its ports.
const INIT: &str = r#"printf + >&2; read ready && "$@"; exit"#;

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("bwrap").ok());

enum Place {
    Readable(PathBuf),
    Writable(PathBuf),
    EmptyFolder,
    Link(PathBuf),
    Fresh(&'static str),
}

pub fn command(process: &Process, view: &View, home: &Path) -> Result<Command> {
    let program = PROGRAM.as_ref().ok_or_else(|| Error::new("`bwrap` is not on PATH"))?;
    let mut command = Command::new(program);
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1"]);
    command
        .args(["--cap-drop", "ALL", "--hostname", HOST_NAME])
        .args(process.network.then_some("--share-net"));
    for (at, place) in places(process, view, home) {
        match place {
            Place::Readable(host) => command.arg("--ro-bind").arg(host),
            Place::Writable(host) => command.arg("--bind").arg(host),
            Place::EmptyFolder => command.arg("--tmpfs"),
            Place::Link(target) => command.arg("--symlink").arg(target),
            Place::Fresh(flag) => command.arg(flag),
        }
        .arg(at);
    }
    command.arg("--chdir").arg(&process.folder.at);
    command.args(["/bin/sh", "-c", INIT, "sh"]).args(&process.words);
    Ok(command)
}

/// What to mount at each path. The map's order puts a folder before what is mounted inside it.
fn places(process: &Process, view: &View, home: &Path) -> BTreeMap<PathBuf, Place> {
    let fresh = [("/proc", "--proc"), ("/dev", "--dev"), ("/tmp", "--dir")];
    let mut places = BTreeMap::from(fresh.map(|(at, flag)| (at.into(), Place::Fresh(flag))));
    places.insert(home.to_owned(), Place::Fresh("--dir"));
    for (path, shown) in view.boundaries() {
        let place = match shown {
            true => Place::Readable(path.to_owned()),
            false if path.is_dir() => Place::EmptyFolder,
            false => Place::Readable("/dev/null".into()),
        };
        places.insert(path.to_owned(), place);
    }
    let links = view.links.iter().filter(|(link, _)| !view.shows(link));
    places.extend(links.map(|(link, target)| (link.clone(), Place::Link(target.clone()))));
    for mount in process.all_mounts().filter(|mount| mount.at != Path::new("/tmp")) {
        // The machine's own files at that path would show up among the task's.
        places.retain(|at, _| !at.starts_with(&mount.at) || mount.at.parent().is_none());
        make_room(&mount.at, view, &mut places);
    }
    for mount in process.all_mounts() {
        let place = if mount.writable { Place::Writable } else { Place::Readable };
        places.insert(mount.at.clone(), place(mount.host.clone()));
    }
    places
}

/// Rebuilds a read-only folder from its entries, so that a mount point such as `/usr/src/app` can be
/// made in it.
fn make_room(at: &Path, view: &View, places: &mut BTreeMap<PathBuf, Place>) {
    let Some(folder) = at.ancestors().find(|folder| folder.exists()) else { return };
    if folder == at || !view.shows(folder) {
        return;
    }
    places.insert(folder.to_owned(), Place::EmptyFolder);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for entry in entries.filter(|entry| view.shows(entry)) {
        let place = fs::read_link(&entry).map_or(Place::Readable(entry.clone()), Place::Link);
        places.entry(entry).or_insert(place);
    }
}

/// Waits for the sandbox to stand, gives it its limit and its ports, and lets its program start.
pub fn release<'a>(child: &mut Child, process: &'a Process) -> Result<Check<'a>> {
    let first = wait_for_init(child)?;
    namespace::cap_processes(first, process.limits.processes);
    let ports = process.open_ports();
    let mut accepting = None;
    if !process.network && !ports.is_empty() {
        let listeners = namespace::listen(first, &ports).map_err(cannot_listen)?;
        accepting = Some(Accepting::for_process(process, ports.into_iter().zip(listeners))?);
    }
    let mut watch = Watch::new(process);
    watch.root = Some(first);
    watch.in_memory =
        ["", "dev"].map(|folder| format!("/proc/{first}/root/{folder}").into()).into();
    if let Some(input) = &mut child.stdin {
        input.write_all(b"\n").cannot("start", "bwrap")?;
    }
    Ok(Box::new(move || {
        let _open_while_it_runs = &accepting;
        watch.reached()
    }))
}

/// The id that the sandbox's process 1 has outside, or the failure of bubblewrap itself.
fn wait_for_init(child: &mut Child) -> Result<i32> {
    let bubblewrap = child.id().cast_signed();
    let mut said = Vec::new();
    if let Some(errors) = &mut child.stderr {
        let _ = errors.take(1).read_to_end(&mut said);
        if let (b"+", [first]) = (&said[..], &usage::children(bubblewrap)[..]) {
            return Ok(*first);
        }
        child.stdin = None;
        let _ = errors.read_to_end(&mut said);
    }
    if interrupt::requested() {
        return Err(interrupt::error());
    }
    let said = String::from_utf8_lossy(&said);
    let said = said.trim().trim_start_matches("bwrap: ");
    Err(Error::new(format!("`bwrap` failed: {said}")).help("see `sugarpill doctor`"))
}

pub fn fix() -> &'static str {
    let restricted = fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if PROGRAM.is_none() {
        "install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`)"
    } else if restricted.is_ok_and(|setting| setting.starts_with(b"1")) {
        "let AppArmor allow bubblewrap (`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`)"
    } else {
        "allow user namespaces, which bubblewrap needs and containers forbid by default"
    }
}
