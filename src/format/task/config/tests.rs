use proptest::prelude::*;

use super::*;

fn parse(text: &str) -> Result<Config> {
    Config::parse(text.as_bytes(), Version::CURRENT, false)
}

#[test]
fn harbors_keys_are_read_and_its_others_pass() {
    let config = parse(
        "schema_version = \"1.4\"\n[agent]\ntimeout_sec = 300.0\n[verifier]\ntimeout_sec = 60\nenv = {A = \"${A:-b}\"}\n\
         [environment]\nworkdir = \"/app/\"\ncpus = 2\nnetwork_mode = \"Public\"\n[metadata]\nauthor_name = \"x\"\n",
    );
    let expected = Config {
        agent_timeout: Some(Duration::from_secs(300)),
        grader_timeout: Some(Duration::from_secs(60)),
        workdir: Some("/app".into()),
        agent_network: Network { network_mode: Some(NetworkMode::Public), hosts: Vec::new() },
        grader_has_network: true,
        grader_variables: [("A".into(), "b".into())].into(),
        ..Config::default()
    };
    assert_eq!(config, Ok(expected));
}

#[test]
fn a_bad_value_is_refused_with_its_line_and_a_fix() {
    for bad in [
        "[agent]\ntimeout_sec = -1",
        "[agent]\ntimeout_sec = nan",
        "[agent]\ntimeout_sec = \"5m\"",
        "[environment]\nworkdir = \"/etc\"",
        "[verifier]\nenv = {KEY = \"${KEY}\"}",
        "[agent]\ntimeout_sec: 5",
    ] {
        let error = parse(bad).unwrap_err();
        assert_eq!((error.line, error.help.is_some()), (Some(2), true), "{bad}: {error}");
    }
}

#[test]
fn harbors_limits_and_what_cannot_be_honoured_count_only_in_a_current_study() {
    let text =
        "[environment]\nmemory = '2G'\nstorage_mb = 500\n[verifier]\nenvironment_mode = 'Separate'";
    let config = parse(text).unwrap();
    assert_eq!(config.resources, Resources { memory_mb: Some(2048), storage_mb: Some(500) });
    assert!(config.unhonoured.unwrap().contains("`verifier.environment_mode`"));
    assert!(parse("[environment.healthcheck]\ncommand = 'true'").unwrap().unhonoured.is_some());

    let stored = Config::parse(text.as_bytes(), Version::try_from(2).unwrap(), true).unwrap();
    assert_eq!(stored.resources, Resources { memory_mb: Some(2048), storage_mb: None });
    assert!(stored.unhonoured.is_none() && !stored.container.unwrap().follows_harbor);
}

#[test]
fn a_misspelt_key_is_pointed_out() {
    let config = parse("[verifier]\ntimeout = 5\n").unwrap();
    assert_eq!(
        config.unheeded,
        ["`verifier.timeout` is not read: did you mean `timeout_sec` under [verifier]?"]
    );
}

#[test]
fn deep_nesting_is_refused() {
    assert!(parse(&format!("a = {}", "[".repeat(100_000))).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics(text in r#"(\[(agent|verifier|environment|metadata)\]\n|(timeout_sec|workdir|env|assertions) = |1e308|inf|-?[0-9]|["\[\]{}/é\n]|\$\{){0,24}"#) {
        let _ = parse(&text);
    }
}
