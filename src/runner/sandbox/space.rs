//! Telling a full disk from a failure of the process that met it.

use nix::sys::statvfs::statvfs;

use super::scratch;

const COMPLAINTS: [&str; 2] = ["No space left on device", "ENOSPC"];
/// With less than this, nothing can work.
const NO_ROOM: u64 = 64 << 10;
/// With less than this, a complaint is believed, though the process may have cleaned up since. With
/// more, it is taken for a part of the task.
const LITTLE_ROOM: u64 = 2 << 30;

/// Says so if the scratch folders' disk filled up while a process printed these texts.
pub fn full_disk<'a>(printed: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let folder = scratch::parent()?;
    let disk = statvfs(folder).ok()?;
    let is_out_of_inodes = disk.files() > 0 && disk.files_available() == 0;
    let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    let room = if is_out_of_inodes { 0 } else { u64::try_from(free).unwrap_or(u64::MAX) };
    was_full(room, printed).then(|| format!("{} has {} MiB free", folder.display(), room >> 20))
}

fn was_full<'a>(room: u64, printed: impl IntoIterator<Item = &'a str>) -> bool {
    let complains = |text: &str| COMPLAINTS.iter().any(|complaint| text.contains(complaint));
    room < NO_ROOM || room < LITTLE_ROOM && printed.into_iter().any(complains)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_is_believed_only_on_a_disk_with_little_room() {
        let complaint = ["head: error writing: No space left on device"];
        assert!(was_full(0, []) && was_full(1 << 20, complaint));
        assert!(!was_full(1 << 20, ["Done."]) && !was_full(50 << 30, complaint));
    }
}
