//! What the generated arms keep of a skill, and what they drop.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Options, Parser};

use super::*;
use crate::base::files::Mode;

const SKILL: &str = include_str!("../../../tests/placebo/release-notes/SKILL.md");

fn with_bundle() -> Skill {
    let mut files = folder(SKILL);
    files.insert(
        "references/tone.md",
        Entry::file(
            "# Tone\n\nAddress the reader directly. Count entries with \
        [this](../scripts/count.sh).\n",
        ),
    );
    files.insert(
        "scripts/count.sh",
        Entry { mode: Mode::Executable, ..Entry::file("#!/bin/sh\ngrep -c '^- ' CHANGELOG.md\n") },
    );
    files.insert("assets/logo.png", Entry::file(b"\x89PNG\0\0"));
    files.insert("LICENSE.txt", Entry::file("You must keep this notice.\n"));
    read(&files)
}

fn arms(skill: &Skill, context: &Context) -> [Skill; 2] {
    let generated = generate(skill, context).unwrap();
    [read(&matched(&generated)), read(&shuffled(&generated))]
}

fn content_words(text: &str) -> BTreeSet<String> {
    words::of(text)
        .into_iter()
        .filter(|term| term.is_content)
        .map(|term| term.word.to_string())
        .collect()
}

#[test]
fn another_seed_gives_other_placebos() {
    let [first, second] =
        [1, 2].map(|seed| arms(&skill(SKILL), &Context { seed, ..Context::default() }));
    assert!(first[0].body() != second[0].body() && first[1].body() != second[1].body());
}

#[test]
fn a_markdown_parser_finds_the_same_skeleton_in_every_arm() {
    let skeleton = |text: &str| {
        let marks = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
            Event::End(tag) => Some(format!("{tag:?}")),
            Event::Code(_) => Some("code".to_owned()),
            _ => None,
        });
        marks.collect::<Vec<_>>()
    };
    for (name, files) in generate(&skill(SKILL), &Context::default()).unwrap().texts {
        assert_eq!(skeleton(read(&files).body()), skeleton(skill(SKILL).body()), "{name}");
    }
}

#[test]
fn a_wording_has_few_of_the_skills_words_and_a_shuffle_nearly_all() {
    let (original, [matched, shuffled]) = (skill(SKILL), arms(&skill(SKILL), &Context::default()));
    let words = content_words(original.body());
    let shared = |placebo: &Skill| {
        content_words(placebo.body()).intersection(&words).filter(|word| word.len() > 1).count()
    };
    assert!(shared(&matched) * 10 <= words.len(), "{}", matched.body());
    assert!(shared(&shuffled) * 10 >= words.len() * 7, "{}", shuffled.body());
}

#[test]
fn words_of_the_tasks_stay_out_of_the_filler() {
    let mut all = String::new();
    let avoided: Vec<String> = filler::words_used_in("Sort the rivers and hills by snow depth.")
        .into_iter()
        .map(str::to_owned)
        .collect();
    for seed in 0..5 {
        all +=
            arms(&skill(SKILL), &Context { seed, avoided_words: &avoided, ..Context::default() })
                [1]
            .body();
    }
    assert!(content_words(&all).is_disjoint(&content_words("river rivers hill hills snow")));
}

#[test]
fn the_trigger_and_the_loading_keys_stay() {
    for placebo in arms(&skill(SKILL), &Context::default()) {
        assert_eq!(placebo.description(), Some("Use when writing release notes."));
        assert_eq!(
            (placebo.name(), placebo.frontmatter().get("allowed-tools")),
            ("release-notes", Some("Read, Edit"))
        );
    }
}

#[test]
fn a_trigger_loses_a_declared_term_with_a_warning() {
    let generated =
        generate(&skill(SKILL), &Context { mechanism: &["note".to_owned()], ..Context::default() })
            .unwrap();
    assert!(generated.warnings[0].contains("loses \"notes\""), "{:?}", generated.warnings);
    assert!(!read(&matched(&generated)).description().unwrap().contains("notes"));
}

#[test]
fn a_studys_trigger_is_the_description_and_the_body_makes_up_the_length() {
    for trigger in [
        "Use for releases.",
        "Use when: you are asked for anything that is to be published with a new version of the product.",
    ] {
        let context = Context { trigger: Some(trigger), ..Context::default() };
        assert_eq!(
            arms(&skill(SKILL), &context).map(|placebo| placebo.description() == Some(trigger)),
            [true; 2]
        );
        assert_eq!(shortcomings(&skill(SKILL), &context), [""; 0]);
    }
}

#[test]
fn frontmatter_departs_from_the_format_as_the_skills_does() {
    let body = skill(SKILL).body().to_owned();
    for (header, syntax) in [
        ("", Syntax::Absent),
        ("---\ndescription: Use when: notes are due\n---\n", Syntax::UnquotedColon),
        ("---\ndescription: \"Use for notes.\n---\n", Syntax::Invalid),
        ("---\ndescription: Use for notes.\nhint: [kind] [date]\n---\n", Syntax::Valid),
        (
            "\u{feff}---\ndescription: >-\n  Groups entries.\n  Use for \
                notes.\nmetadata:\n  tags: [a, b]\n  note: \"x: \\n y\"\n---\n",
            Syntax::Valid,
        ),
    ] {
        for placebo in arms(&skill(&format!("{header}{body}")), &Context::default()) {
            assert_eq!(
                (placebo.frontmatter().syntax, placebo.frontmatter().has_bom),
                (syntax, header.starts_with('\u{feff}')),
                "{}",
                placebo.text()
            );
        }
    }
}

#[test]
fn windows_line_ends_give_the_same_placebos() {
    assert_eq!(
        arms(&skill(&SKILL.replace('\n', "\r\n")), &Context::default()),
        arms(&skill(SKILL), &Context::default())
    );
}

#[test]
fn bundled_files_are_renamed_filled_and_still_linked() {
    let (original, context) = (with_bundle(), Context::default());
    assert_eq!(shortcomings(&original, &context), [""; 0]);
    assert!(
        generate(&original, &context).unwrap().warnings[0].ends_with("not text: assets/logo.png")
    );
    for placebo in arms(&original, &context) {
        let files: Vec<_> = placebo.files().iter().collect();
        let [("LICENSE.txt", licence), (MAIN_FILE, _), (reference, page), (script, program)] =
            files[..]
        else {
            panic!("{files:?}")
        };
        assert_eq!(Some(licence), original.files().get("LICENSE.txt"));
        assert!(
            reference.starts_with("references/")
                && reference.ends_with(".md")
                && !reference.contains("tone")
        );
        assert!(placebo.body().contains(reference) && page.text().unwrap().contains(script));
        assert!(
            program.mode == Mode::Executable
                && program.text().unwrap().lines().all(|line| line.starts_with('#'))
        );
    }
}

#[test]
fn nothing_in_a_placebo_runs_or_leads_to_the_network() {
    let text = format!(
        "{SKILL}\nStatus: !`git status`. See @notes.md, <https://a.example> and ![chart](https://a.example/c.png).\n"
    );
    for placebo in arms(&skill(&text), &Context::default()) {
        assert!(
            !["!`", "@", "://", "example"].iter().any(|mark| placebo.body().contains(mark)),
            "{}",
            placebo.body()
        );
    }
}

#[test]
fn filler_is_in_the_skills_script_or_comes_with_a_warning() {
    for (name, body) in odd_skills::odd_bodies() {
        let script = match name {
            "korean" => '가'..='힣',
            "japanese" => 'ぁ'..='ん',
            "chinese" => '一'..='龥',
            "russian" | "german" | "thai" => 'a'..='z',
            _ => continue,
        };
        let generated = generate(&skill(&body), &Context::default()).unwrap();
        let letters: Vec<char> =
            read(&matched(&generated)).body().chars().filter(|c| c.is_alphabetic()).collect();
        assert!(
            letters.iter().filter(|c| script.contains(*c)).count() * 3 > letters.len(),
            "{name}"
        );
        assert_eq!(
            generated.warnings.iter().any(|warning| warning.contains("in English")),
            script.contains(&'a'),
            "{name}"
        );
    }
}

#[test]
fn a_very_short_skill_gets_further_wordings_and_is_told() {
    let generated =
        generate(&skill("Sign every answer with the word okapi."), &Context::default()).unwrap();
    assert!(generated.warnings[0].contains("a further wording stands for `shuffled`"));
    assert!(
        !read(&shuffled(&generated)).body().contains("okapi")
            && shuffled(&generated) != matched(&generated)
    );
}

#[test]
fn reordered_has_the_same_sentences_in_another_order() {
    let sentences = |skill: &Skill| {
        let passage = passage::Passage::new(skill.body(), markup::Style::Markdown, &[]);
        passage
            .sentences
            .iter()
            .map(|sentence| passage::key_of(passage.terms_of(sentence)))
            .collect::<Vec<_>>()
    };
    let (mut before, mut after) =
        (sentences(&skill(SKILL)), sentences(&read(&reordered(&skill(SKILL), 1))));
    assert_ne!(before, after);
    before.sort_unstable();
    after.sort_unstable();
    assert_eq!(before, after);
}

#[test]
fn scripts_only_has_the_scripts_and_a_list_of_them() {
    let arm = read(&scripts_only(&with_bundle()).unwrap());
    assert_eq!(arm.body(), "\n# Scripts\n\n- `scripts/count.sh`\n");
    assert_eq!(arm.files().get("scripts/count.sh"), with_bundle().files().get("scripts/count.sh"));
    assert!(arm.files().get("references/tone.md").is_none());
    assert!(scripts_only(&skill(SKILL)).unwrap_err().message.contains("no scripts"));
}
