//! Telling a full disk from a failure of the process that met it.

use std::path::Path;

use nix::sys::statvfs::statvfs;

use super::{Engine, scratch};

const COMPLAINTS: [&str; 2] = ["No space left on device", "ENOSPC"];
/// With less than this, nothing can work.
const NO_ROOM: u64 = 64 << 10;
/// With less than this, a complaint is believed, though the process may have cleaned up since. With
/// more, it is taken for a part of the task.
const LITTLE_ROOM: u64 = 2 << 30;

/// Says so if a disk that runs write to filled up while a process printed these texts.
pub fn full_disk<'a>(printed: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let (room, folder) = disks().min()?;
    was_full(room, printed).then(|| format!("{} has {} MiB free", folder.display(), room >> 20))
}

/// The free bytes on those disks. A disk that serves twice counts twice.
pub fn room() -> u64 {
    disks().map(|(room, _)| room).fold(0, u64::saturating_add)
}

/// The bytes that the file system of a folder holds.
pub fn used(folder: &Path) -> Option<u64> {
    let disk = statvfs(folder).ok()?;
    Some(bytes(disk.blocks().saturating_sub(disk.blocks_free()), disk.fragment_size()))
}

/// The free bytes for the scratch folders, and for containers once there are any.
fn disks() -> impl Iterator<Item = (u64, &'static Path)> {
    let store = Engine::in_use().and_then(|engine| engine.store.as_deref());
    scratch::parent().into_iter().chain(store).filter_map(|folder| {
        let disk = statvfs(folder).ok()?;
        let is_out_of_inodes = disk.files() > 0 && disk.files_available() == 0;
        let free = bytes(disk.blocks_available(), disk.fragment_size());
        Some((if is_out_of_inodes { 0 } else { free }, folder))
    })
}

/// Systems differ in how wide these numbers are.
fn bytes(blocks: impl Into<u64>, block_size: impl Into<u64>) -> u64 {
    blocks.into().saturating_mul(block_size.into())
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
