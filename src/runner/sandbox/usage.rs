//! What running processes use, as the system reports it.

pub use system::children;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub threads: u64,
    /// Bytes in memory. Pages that processes share count for each of them.
    pub resident: u64,
}

/// A process with all its descendants, and what they use together.
pub fn of_tree(root: i32) -> (Vec<i32>, Usage) {
    let mut found = vec![root];
    let mut total = Usage::default();
    let mut next = 0;
    while let Some(&process) = found.get(next) {
        let own = system::usage(process).unwrap_or_default();
        total.threads += own.threads;
        total.resident += own.resident;
        found.extend(children(process));
        next += 1;
    }
    (found, total)
}

/// The bytes in memory of these processes, with each shared page counted once. This is slow.
pub fn memory(processes: &[i32]) -> u64 {
    processes.iter().filter_map(|process| system::share_of_memory(*process)).sum()
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;
    use std::path::Path;

    use super::Usage;

    pub fn children(process: i32) -> Vec<i32> {
        let mut children = Vec::new();
        // A kernel may be built without these lists.
        if !Path::new("/proc/thread-self/children").exists() {
            super::super::keeper::for_each_child(process, |child| children.push(child));
            return children;
        }
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            children.extend(list.split_whitespace().flat_map(str::parse::<i32>));
        }
        children
    }

    pub fn usage(process: i32) -> Option<Usage> {
        let status = read(process, "status")?;
        let resident = number(&status, "VmRSS:").unwrap_or(0) << 10;
        Some(Usage { threads: number(&status, "Threads:")?, resident })
    }

    pub fn share_of_memory(process: i32) -> Option<u64> {
        let share = read(process, "smaps_rollup").and_then(|text| number(&text, "Pss:"));
        share.map(|kibibytes| kibibytes << 10).or_else(|| Some(usage(process)?.resident))
    }

    fn read(process: i32, file: &str) -> Option<String> {
        let bytes = fs::read(format!("/proc/{process}/{file}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn number(text: &str, label: &str) -> Option<u64> {
        let line = text.lines().find_map(|line| line.strip_prefix(label))?;
        line.split_whitespace().next()?.parse().ok()
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::mem;

    use super::Usage;

    pub fn children(process: i32) -> Vec<i32> {
        let mut children = vec![0i32; 4096];
        let bytes = size_of_val(&children[..]) as i32;
        // SAFETY: the system writes at most `bytes` bytes.
        unsafe { libc::proc_listchildpids(process, children.as_mut_ptr().cast(), bytes) };
        children.retain(|child| *child > 0);
        children
    }

    pub fn usage(process: i32) -> Option<Usage> {
        let bytes = size_of::<libc::proc_taskinfo>() as i32;
        // SAFETY: the structure holds only numbers, and the system writes at most `bytes` bytes.
        let task = unsafe {
            let mut task: libc::proc_taskinfo = mem::zeroed();
            let into = (&raw mut task).cast();
            (libc::proc_pidinfo(process, libc::PROC_PIDTASKINFO, 0, into, bytes) == bytes)
                .then_some(task)
        }?;
        // The user's limit counts processes here, and not their threads.
        Some(Usage { threads: 1, resident: task.pti_resident_size })
    }

    pub fn share_of_memory(process: i32) -> Option<u64> {
        Some(usage(process)?.resident)
    }
}
