//! How much of the machine one run may take, so that it cannot fail the runs beside it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use super::{Process, space, usage};

const MOST_PROCESSES: u64 = 4096;
const DISK_MB: u64 = 10 << 10;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A pause lasts this many times as long as the measuring before it.
const PAUSE_FACTOR: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// On Linux, each thread counts.
    pub processes: u64,
    pub memory_mb: u64,
    pub disk_mb: u64,
}

impl Limits {
    pub const NONE: Self = Self { processes: u64::MAX, memory_mb: u64::MAX, disk_mb: u64::MAX };

    /// A quarter of the user's processes, and half of the memory.
    pub fn of_this_machine() -> Self {
        let mut allowed = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
        // SAFETY: the kernel writes only to `allowed`.
        unsafe { libc::getrlimit(libc::RLIMIT_NPROC, &mut allowed) };
        let processes = MOST_PROCESSES.min(allowed.rlim_cur / 4);
        Self { processes, memory_mb: (machine_memory() / 2) >> 20, disk_mb: DISK_MB }
    }
}

fn machine_memory() -> u64 {
    // SAFETY: `sysconf` only returns a number.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(u64::MAX);
    let installed = ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE));
    // sugarpill may itself run in a container.
    let granted = fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    installed.min(granted.trim().parse().unwrap_or(u64::MAX))
}

/// Measures a running process now and then.
pub struct Watch<'a> {
    process: &'a Process,
    /// The first of its processes, unless a container's engine limits those.
    pub root: Option<i32>,
    /// File systems of its own that lie in memory.
    pub in_memory: Vec<PathBuf>,
    /// The bytes that it has written outside its folders.
    pub written_elsewhere: Box<dyn Fn() -> u64 + 'a>,
    /// The most room that the disks have had since its files were last added up.
    most_room: u64,
    /// The bytes that it could then still write.
    left: u64,
    next: Instant,
}

impl<'a> Watch<'a> {
    pub fn new(process: &'a Process) -> Self {
        Self {
            process,
            root: None,
            in_memory: Vec::new(),
            written_elsewhere: Box::new(|| 0),
            most_room: space::room(),
            left: bytes(process.limits.disk_mb),
            next: Instant::now() + SHORTEST_PAUSE,
        }
    }

    /// The limit that it has reached, in words.
    pub fn reached(&mut self) -> Option<String> {
        let began = Instant::now();
        if began < self.next {
            return None;
        }
        let reached = self.processes_or_memory().or_else(|| self.disk());
        self.next = Instant::now() + SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
        reached
    }

    fn processes_or_memory(&self) -> Option<String> {
        let Limits { processes, memory_mb, .. } = self.process.limits;
        let (tree, used) = usage::of_tree(self.root?);
        if used.threads >= processes {
            return Some(format!("{processes} processes"));
        }
        let in_files: u64 = self.in_memory.iter().filter_map(|folder| space::used(folder)).sum();
        let is_past = |held: u64| held + in_files > bytes(memory_mb);
        // On Linux the first process is ours, and as a fork it may hold all of sugarpill's memory.
        let its_own = if cfg!(target_os = "linux") { &tree[1..] } else { &tree[..] };
        (is_past(used.resident) && is_past(usage::memory(its_own)))
            .then(|| format!("{memory_mb} MiB of memory (`memory_mb` in task.toml)"))
    }

    /// Adding up files is slow, so it waits until the disks have lost as much room as one run may take.
    fn disk(&mut self) -> Option<String> {
        let disk_mb = self.process.limits.disk_mb;
        let room = space::room();
        self.most_room = self.most_room.max(room);
        if self.most_room - room <= self.left {
            return None;
        }
        let folders = self.process.all_mounts().filter(|mount| mount.writable);
        let taken =
            folders.map(|mount| size(&mount.host)).sum::<u64>() + (self.written_elsewhere)();
        let Some(left) = bytes(disk_mb).checked_sub(taken) else {
            return Some(format!("{disk_mb} MiB on disk (`storage_mb` in task.toml)"));
        };
        self.most_room = room;
        self.left = left;
        None
    }
}

fn size(folder: &Path) -> u64 {
    let found = WalkDir::new(folder)
        .into_iter()
        .flatten()
        .flat_map(|entry| entry.path().symlink_metadata());
    // Each name of a file bears its share.
    found
        .map(|file| file.blocks() * 512 / if file.is_dir() { 1 } else { file.nlink().max(1) })
        .sum()
}

fn bytes(mebibytes: u64) -> u64 {
    mebibytes.saturating_mul(1 << 20)
}
