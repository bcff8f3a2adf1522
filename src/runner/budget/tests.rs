use super::*;
use crate::base::git::Repo;
use crate::format::collection::PILOTS;

struct Fixture {
    _folder: tempfile::TempDir,
    collection: Collection,
    study: StudyName,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Repo::create(folder.path()).unwrap();
        let collection = Collection::at(folder.path()).unwrap();
        Self { _folder: folder, collection, study: "notes".parse().unwrap() }
    }

    fn open(&self, given_usd: Option<f64>, claimed_usd: Option<f64>) -> Budget {
        Budget::open(&self.collection, &self.study, Caps { given_usd, claimed_usd }).unwrap()
    }

    fn total_usd(&self) -> f64 {
        Spending::of(&self.collection, &self.study, Caps::default()).unwrap().total_usd
    }
}

#[test]
fn drafts_stop_before_the_cap_and_the_next_command_knows_it() {
    let fixture = Fixture::new();
    for given in [Some(2.5), None] {
        let budget = fixture.open(given, None);
        while let Ok(call) = budget.call(Purpose::Draft) {
            call.settle_at(Some(1.0)).unwrap();
        }
        assert_eq!(fixture.total_usd(), 2.0);
    }
}

#[test]
fn a_call_that_is_never_settled_counts_as_the_dearest() {
    let fixture = Fixture::new();
    let budget = fixture.open(None, None);
    for usd in [3.0, 1.0] {
        budget.call(Purpose::Draft).unwrap().settle_at(Some(usd)).unwrap();
    }
    drop(budget.call(Purpose::Draft).unwrap());

    assert_eq!((budget.state().ledger.total_usd(), fixture.total_usd()), (7.0, 7.0));
}

#[test]
fn a_given_cap_lasts_until_the_claim_sets_another() {
    let fixture = Fixture::new();
    fixture.open(Some(30.0), Some(20.0));

    assert_eq!(fixture.open(None, Some(20.0)).cap_usd(), Some(30.0));
    assert_eq!(fixture.open(None, Some(5.0)).cap_usd(), Some(5.0));
}

#[test]
fn a_meter_stops_a_session_one_request_before_the_cap() {
    let fixture = Fixture::new();
    let price = serde_json::from_str(r#"{"input": 1, "output": 1}"#).unwrap();
    let call = fixture.open(Some(1.0), None).with_price("m", price).call(Purpose::Draft).unwrap();
    let (meter, mut usd) = (allowance("m").unwrap().account, 0.0);
    while meter.left_after(usd) > 0.0 {
        usd += 0.375;
    }
    assert_eq!(usd, 0.75);
    drop(call);
    assert!(allowance("m").is_none());
}

#[test]
fn a_command_that_pays_for_nothing_writes_no_journal() {
    let fixture = Fixture::new();
    fixture.open(Some(20.0), Some(20.0));
    assert!(!fixture.collection.path(PILOTS).exists());
}
