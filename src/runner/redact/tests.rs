use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::base::files::Entry;

fn of_secrets(secrets: &[&str]) -> Redactor {
    let secrets: Vec<String> = secrets.iter().map(|secret| secret.to_string()).collect();
    Redactor { person: Person::default(), ..Redactor::new(&secrets) }
}

fn of_person(home: &str, name: &str) -> Redactor {
    Redactor { person: Person::new(&[home.into()], &[name.into()]), ..Redactor::new(&[]) }
}

#[test]
fn a_known_value_goes_in_each_spelling() {
    let redactor = of_secrets(&["open \"sesame\"/now"]);
    assert_eq!(redactor.text("a=open \"sesame\"/now;"), "a=[REDACTED];");
    assert_eq!(redactor.text(r#"open \"sesame\"/now"#), "[REDACTED]");
    assert_eq!(redactor.text("?k=open%20%22sesame%22%2Fnow"), "?k=[REDACTED]");
    // `printf 'K=open "sesame"/now' | base64`
    assert_eq!(redactor.text("Sz1vcGVuICJzZXNhbWUiL25vdw=="), "Sz1v[REDACTED]dw==");
}

#[test]
fn a_known_value_goes_however_a_library_escapes_or_wraps_it() {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
    let key = "made/up+key>>>???-0123456789";
    let in_lines = |text: &str, end: &str| {
        let lines = text.as_bytes().chunks(10).map(String::from_utf8_lossy);
        lines.collect::<Vec<_>>().join(end)
    };
    let (whole_groups, redactor) = (&key[..27], of_secrets(&[key]));
    for spelling in [
        key.replace('+', "%2B"),
        key.replace('/', "%2f").replace('?', "%253F"),
        key.replace('/', r"\/"),
        key.replace('/', r"\\\/").replace('>', r"\u003e"),
        key.replace('/', "&#x2F;").replace('+', "&#43;").replace('>', "&gt;"),
        in_lines(key, "\n"),
        in_lines(&BASE64_STANDARD.encode(whole_groups), "\r\n  "),
        in_lines(&BASE64_STANDARD.encode(whole_groups), r"\n"),
        BASE64_URL_SAFE.encode(whole_groups),
        in_lines(&hex::encode_upper(key), "\n"),
    ] {
        assert_eq!(redactor.text(&format!("({spelling})")), "([REDACTED])", "{spelling}");
    }
}

#[test]
fn the_token_of_a_known_address_goes_by_itself() {
    let redactor = of_secrets(&["https://a.example/MadeUp9f8e7d6c5b/simple/"]);
    assert_eq!(redactor.text("a.example/MadeUp9f8e7d6c5b/x.whl"), "a.example/[REDACTED]/x.whl");
}

#[test]
fn a_machines_name_that_is_a_word_goes_only_where_it_names_the_machine() {
    let at = |name| Redactor { person: Person::default().at_machine(name), ..of_secrets(&[]) };
    assert_eq!(at("Desk-Mac-7.local").text("Desk-Mac-7.local, or Desk-Mac-7"), "host, or host");
    let said = "HOSTNAME=database\n127.0.1.1\tdatabase\nLinux database 6.1\nimport database";
    let redacted = "HOSTNAME=host\n127.0.1.1\thost\nLinux host 6.1\nimport database";
    assert_eq!(at("database").text(said), redacted);
    assert_eq!(at("localhost.localdomain").text("localhost\n"), "localhost\n");
}

#[test]
fn a_short_value_leaves_code_alone() {
    let code = "let debug = true; ollama.run(1, 8080); hunter22()";
    let redactor = of_secrets(&["1", "true", "", "ollama", "8080", "hunter2"]);
    assert_eq!(redactor.text(code), code);
    assert_eq!(redactor.text("login hunter2"), "login [REDACTED]");
}

#[test]
fn keys_of_known_shapes_go_though_nobody_named_them() {
    let tail = "A1b2C3d4".repeat(5);
    for prefix in ["sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "AIza", "hf_", "xoxb-"] {
        assert_eq!(of_secrets(&[]).text(&format!("key: {prefix}{tail}\n")), "key: [REDACTED]\n");
    }
    assert_eq!(of_secrets(&[]).text(&format!("Bearer {tail}")), "Bearer [REDACTED]");
    let code =
        "class=\"sk-fading-circle-with-a-long-class-name\" task-0123456789abcdef0123456789abcdef";
    assert_eq!(of_secrets(&[]).text(code), code);
}

#[test]
fn a_made_up_key_that_the_task_came_with_stays() {
    let original = format!("key = 'AKIA{}'\n", "X".repeat(16));
    let changed = format!("{original}other = 'AKIA{}'\n", "Y".repeat(16));
    let redacted = of_secrets(&[]).bytes_since(changed.as_bytes(), original.as_bytes());
    assert_eq!(redacted.bytes, format!("{original}other = '[REDACTED]'\n").as_bytes());
}

#[test]
fn root_is_a_word_in_code() {
    let code = "<root></root> root = tree.root; get('/root'); find('/root/item'); src/root/a.py";
    assert_eq!(of_person("/root", "root").text(code), code);
    assert_eq!(of_person("/root", "root").text("HOME=/root\n"), "HOME=~\n");
    assert_eq!(of_person("/usr", "root").text("PATH=/usr/bin"), "PATH=~/bin");
}

#[test]
fn a_name_that_is_a_word_goes_only_where_it_names_the_account() {
    let redactor = of_person("/home/mark", "mark");
    let code = "@pytest.mark.slow\nmark = 1\n/home/marker";
    assert_eq!(redactor.text(code), code);
    assert_eq!(redactor.text("/home/mark/.nvm USER=mark"), "~/.nvm USER=user");
    assert_eq!(redactor.text("-rw-r--r-- 1 mark mark 0 a"), "-rw-r--r-- 1 user user 0 a");
    assert_eq!(redactor.text("mark\n"), "user\n");
}

#[test]
fn a_distinctive_name_goes_wherever_it_is_a_word() {
    assert_eq!(of_person("/u/josé", "josé").text("/u/josé/a by josé"), "~/a by user");
    assert_eq!(of_person("/u/x", "jdoe42").text("by jdoe42, not jdoe421"), "by user, not jdoe421");
}

#[test]
fn a_withheld_passage_goes_even_with_line_numbers() {
    let text = "Always write the failing test first, watch it fail,\nand only then write the code.";
    let skill = Tree::from_iter([("SKILL.md", Entry::file(text))]);
    let redactor = of_secrets(&[]).withholding(&[&skill]);
    let read = format!("Read:\n 1\t{}", text.replace('\n', "\n 2\t"));
    assert_eq!(redactor.text(&read), "Read:\n 1\t[WITHHELD]\n.");
    assert_eq!(redactor.text("I write the failing test first."), "I write the failing test first.");
    let blanked = |text: &str| redactor.bytes_since(text.as_bytes(), &[]).blanked;
    assert_eq!([blanked(&read), blanked("The sign said [WITHHELD].")], [true, false]);
}

#[test]
fn json_is_redacted_in_keys_and_values() {
    let mut value = json!({"a": [{"top-secret": "is top-secret"}], "n": 1});
    of_secrets(&["top-secret"]).json(&mut value);
    assert_eq!(value, json!({"a": [{"[REDACTED]": "is [REDACTED]"}], "n": 1}));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_secret_survives_any_surroundings(
        secret in "[a-z0-9/+\"é]{8,40}",
        before in any::<Vec<u8>>(),
        after in any::<Vec<u8>>(),
    ) {
        let bytes = [&before, secret.as_bytes(), secret.as_bytes(), &after].concat();
        let skill = Tree::from_iter([("a", Entry::file(&after))]);
        let redactor = Redactor::new(std::slice::from_ref(&secret)).withholding(&[&skill]);
        prop_assert!(!holds(&redactor.bytes(&bytes), secret.as_bytes()));
    }
}
