//! A model from the hub.

use predicates::str::contains;

use super::hub::{COMMIT, Hub, State, WEIGHTS};
use super::*;

fn cached(cache: PathBuf, file: &str) -> PathBuf {
    cache.join("models--acme--tiny/snapshots").join(COMMIT).join(file)
}

fn cached_weights(collection: &Collection) -> PathBuf {
    cached(collection.outside("home/.cache/huggingface/hub"), WEIGHTS)
}

fn is_the_tiny_model(weights: PathBuf) -> bool {
    std::fs::read(weights).ok() == std::fs::read(tiny_model().join(WEIGHTS)).ok()
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_cache_and_then_needs_no_hub() {
    let (hub, collection) = (Hub::start(State::default()), study_of("acme/tiny", ""));

    hub.serve(&collection, "register", &[]).success();
    assert!(cached_weights(&collection).read_link().unwrap().starts_with("../../blobs"));
    assert!(is_the_tiny_model(cached_weights(&collection)));
    let reference = collection.outside("home/.cache/huggingface/hub/models--acme--tiny/refs/main");
    assert_eq!(collection.read(reference), COMMIT);

    *hub.state() = State { is_down: true, ..State::default() };
    hub.serve(&collection, "register", &[]).success();
    hub.state().requests.clear();
    hub.serve(&collection, "run", &[]).success();
    assert_eq!(hub.state().requests, [""; 0]);
}

#[test]
fn a_404_that_is_not_the_hubs_own_is_not_remembered() {
    let hub = Hub::start(State { mislaid: Some(WEIGHTS), ..State::default() });
    let collection = study_of("acme/tiny", "");
    hub.serve(&collection, "register", &[]).code(2);

    hub.state().mislaid = None;

    hub.serve(&collection, "register", &[]).success();
}

#[test]
fn the_usual_variables_move_the_cache() {
    let (hub, collection) = (Hub::start(State::default()), study_of("acme/tiny", ""));
    for (variable, below) in [("HF_HUB_CACHE", ""), ("HF_HOME", "hub")] {
        let folder = collection.outside(variable);
        hub.serve(&collection, "register", &[(variable, folder.to_str().unwrap())]).success();
        assert!(is_the_tiny_model(cached(folder.join(below), WEIGHTS)), "{variable}");
    }
}

#[test]
fn a_download_that_is_cut_off_resumes_where_it_stopped() {
    let hub = Hub::start(State { cut_after: Some(20_000), ..State::default() });
    let collection = study_of("acme/tiny", "");

    hub.serve(&collection, "register", &[]).success();

    assert!(hub.state().requests.contains(&format!("GET /store/{WEIGHTS} bytes=20000-")));
    assert!(is_the_tiny_model(cached_weights(&collection)));
}

#[test]
fn a_damaged_download_is_discarded() {
    let hub = Hub::start(State { corrupts: true, ..State::default() });
    let collection = study_of("acme/tiny", "");

    hub.serve(&collection, "register", &[]).code(3).stderr(contains("checksum"));
    assert!(!cached_weights(&collection).exists());

    hub.state().corrupts = false;
    hub.serve(&collection, "register", &[]).success();
}

#[test]
fn a_private_model_needs_the_token() {
    let hub = Hub::start(State { token: Some("hf_test"), ..State::default() });
    let collection = study_of("acme/tiny", "");

    hub.serve(&collection, "register", &[]).code(2).stderr(contains("HF_TOKEN"));
    hub.serve(&collection, "register", &[("HF_TOKEN", "hf_test")]).success();
}

#[test]
fn offline_the_hub_is_never_asked() {
    let (hub, collection) = (Hub::start(State::default()), study_of("acme/tiny", ""));

    hub.serve(&collection, "register", &[("HF_HUB_OFFLINE", "1")])
        .code(2)
        .stderr(contains("not in the cache"));

    assert_eq!(hub.state().requests, [""; 0]);
}

#[test]
fn a_misspelt_model_is_named() {
    let (hub, collection) = (Hub::start(State::default()), study_of("acme/tinny", ""));
    hub.serve(&collection, "register", &[]).code(2).stderr(contains("no model `acme/tinny`"));
}
