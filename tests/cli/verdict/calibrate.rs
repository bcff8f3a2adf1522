//! `calibrate`.

use super::words;
use crate::support::Collection;

#[test]
fn the_calibration_depends_on_its_seed_and_not_on_its_threads() {
    let folder = Collection::bare_folder();
    let output = |seed, threads| {
        let mut command = folder.command(words("calibrate --studies 8 --format json --seed"));
        let printed = command.arg(seed).env("RAYON_NUM_THREADS", threads).output().unwrap().stdout;
        serde_json::from_slice::<serde_json::Value>(&printed).unwrap()["scenarios"].take()
    };
    let first = output("1", "1");
    assert_eq!(first, output("1", "3"));
    assert_ne!(first, output("2", "3"));
}
