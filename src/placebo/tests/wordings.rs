//! The wordings of `matched`: their registers, their skeleton, and what they keep of a description.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::base::files::Digest;
use crate::placebo::bank::Register;
use crate::placebo::filler::Language;
use crate::placebo::markup::{LineKind, Style};
use crate::placebo::passage::Passage;

const SKILL: &str = include_str!("../../../tests/placebo/release-notes/SKILL.md");
const METHOD_IN_DESCRIPTION: &str = "---\nname: notes\ndescription: Group changes by kind. Use when writing a changelog.\n---\n\n\
Group changes by kind, and put whatever breaks an old program at the very top of the page.\n";

fn wordings(skill: &Skill, context: &Context) -> Vec<Skill> {
    let generated = generate(skill, context).unwrap();
    generated.texts[..5].iter().map(|(_, files)| read(files)).collect()
}

/// How often the commonest sentence of a text's prose stands in it.
pub fn most_repeats(text: &str) -> usize {
    let (passage, mut counts) = (Passage::new(text, Style::Markdown, &[]), BTreeMap::new());
    let is_prose = |kind| matches!(kind, LineKind::Paragraph | LineKind::ListItem);
    for sentence in
        passage.sentences.iter().filter(|one| is_prose(one.kind) && !one.terms.is_empty())
    {
        let words: Vec<_> = passage.terms_of(sentence).iter().map(|term| term.key).collect();
        *counts.entry(words).or_insert(0) += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

/// Locks pin these bytes. If this fails, undo the change, or make it in a new version.
#[test]
fn the_generator_always_gives_the_same_bytes() {
    let mechanism = ["changelog".to_owned()];
    let context = Context { seed: 7, mechanism: &mechanism, ..Context::default() };
    let odd = odd_skills::odd_bodies().into_iter().filter(|(_, body)| body.len() < 1000);
    let mut digests = String::new();
    for skill in odd.map(|(_, body)| skill(&body)).chain([skill(SKILL)]) {
        let generated = generate(&skill, &context).unwrap();
        generated.folders().iter().for_each(|(_, files)| digests += &files.digest().to_string());
        for (name, files) in generated.folders() {
            assert_eq!(failures(&skill, files, &context), [], "{name} of {}", skill.text());
        }
    }
    assert_eq!(Digest::of(digests).short(), "e354aa86627d");
}

/// The register whose topics a text names most often.
fn register_of(text: &str, language: Language) -> Register {
    let text = text.to_lowercase();
    let mentions = |register: &Register| -> usize {
        let rows = &register.bank(language).topics;
        rows.iter()
            .flatten()
            .map(|fact| text.matches(&fact.to_lowercase()).count() * fact.len())
            .sum()
    };
    Register::ALL.into_iter().rev().max_by_key(mentions).unwrap()
}

#[test]
fn the_five_wordings_are_in_five_registers_and_three_more_start_again() {
    let placebos = ["matched".to_owned()];
    let context = Context {
        placebos: Some(&placebos),
        avoided_words: &["cheese".to_owned()],
        ..Context::default()
    };
    let skill = skill(&SKILL.repeat(2));
    let texts = generate(&skill, &context).unwrap().texts;
    let registers: Vec<_> =
        texts.iter().map(|(_, files)| register_of(read(files).body(), Language::English)).collect();
    let (pep, persona, values) = (Register::PepTalk, Register::Persona, Register::Values);
    assert_eq!(
        registers,
        [pep, persona, values, Register::Garden, Register::Account, pep, persona, values]
    );
    assert_eq!(texts[7].0, "matched-8");
    assert_eq!(texts.iter().map(|(_, files)| files.digest()).collect::<BTreeSet<_>>().len(), 8);
    assert_eq!(shortcomings(&skill, &context), [""; 0]);
}

#[test]
fn the_craft_is_not_that_of_the_skill() {
    for (subject, craft) in [("cheese", Register::Garden), ("seedlings", Register::Dairy)] {
        for seed in 0..3 {
            let skill = skill(&format!("{SKILL}\nMention {subject}.\n"));
            let guide = &wordings(&skill, &Context { seed, ..Context::default() })[3];
            assert_eq!(register_of(guide.body(), Language::English), craft);
        }
    }
}

#[test]
fn a_table_has_a_topic_in_each_row_and_its_facts_under_their_labels() {
    let table = "| Flag | Since | Level |\n|---|---|---|\n| all | May 2 | very high |\n| quiet | June 3 | low |\n";
    let skill = skill(&format!("{SKILL}\nCheese.\n\n{table}"));
    let guide = wordings(&skill, &Context::default()).remove(3).body().to_lowercase();
    let rows: Vec<&str> = guide.lines().rev().take(4).collect();
    assert_eq!(rows[3], "| crop | sowing | soil |");
    for row in &rows[..2] {
        let mut topics = Register::Garden.bank(Language::English).topics.iter();
        assert!(
            topics.any(|facts| format!("| {} |", facts[..3].join(" | ")).to_lowercase() == *row),
            "{row}"
        );
    }
}

#[test]
fn no_wording_repeats_or_restates_a_skill_that_is_itself_a_wording() {
    for wording in wordings(&skill(SKILL), &Context::default()) {
        assert_eq!(shortcomings(&wording, &Context::default()), [""; 0]);
    }
}

#[test]
fn a_long_skill_does_not_get_one_sentence_over_and_over() {
    let section = "## Filing\n\nSort every entry by its date, and put the oldest at the back of the drawer. \
        Then file it.\n\n- Stamp the cover with the name of the clerk.\n- Lock the drawer.\n\n";
    for wording in wordings(&skill(&section.repeat(100)), &Context::default()) {
        assert!(most_repeats(wording.body()) <= 4, "{}", most_repeats(wording.body()));
    }
}

#[test]
fn a_wording_is_in_the_skills_language_and_its_register() {
    for (sentence, language) in [
        ("提交之前先运行全部测试，并且说明每一处修改的原因。", Language::Chinese),
        ("コミットする前にすべてのテストを実行し、変更の理由を書きます。", Language::Japanese),
        ("커밋하기 전에 모든 테스트를 실행하고 변경한 이유를 적습니다. ", Language::Korean),
    ] {
        let code = "```sh\ngit commit --amend -m \"fix(api): #42\"\n```";
        let skill = skill(&format!("{}\n\n{code}\n\n", sentence.repeat(2).trim()).repeat(8));
        let generated = generate(&skill, &Context::default()).unwrap();
        for (number, (name, files)) in generated.texts.iter().take(Register::COUNT).enumerate() {
            let wording = read(files);
            assert_eq!(
                Language::of_text(wording.body().lines().next().unwrap(), language),
                language
            );
            assert_eq!(failures(&skill, files, &Context::default()), []);
            let register = Register::of_text(number, Register::Garden);
            if (language, register) == (Language::Chinese, Register::Garden) {
                // Its words take more tokens than this skill's, which is said.
                assert!(generated.warnings[0].ends_with(&format!("landscape stands for `{name}`")));
            } else {
                assert_eq!(register_of(wording.body(), language), register, "{}", wording.body());
            }
        }
    }
}

#[test]
fn a_description_reaches_the_placebos_without_its_method() {
    let skill = skill(METHOD_IN_DESCRIPTION);
    for (_, files) in generate(&skill, &Context::default()).unwrap().folders() {
        assert_eq!(read(files).description(), Some("Use when writing a changelog."));
    }
    assert_eq!(shortcomings(&skill, &Context::default()), [""; 0]);
    assert_eq!(descriptions_in_doubt(&skill, None), [""; 0]);
}

#[test]
fn a_placebo_keeps_the_file_by_which_codex_offers_a_skill() {
    let settings = "interface:\n  short_description: \"Write the changelog\"\npolicy:\n  allow_implicit_invocation: true\n";
    let mut files = folder(SKILL);
    files.insert("agents/openai.yaml", Entry::file(settings));
    let (skill, mechanism) = (read(&files), ["changelog".to_owned()]);
    let context = Context { mechanism: &mechanism, ..Context::default() };
    for (_, files) in generate(&skill, &context).unwrap().folders() {
        let own = files.get("agents/openai.yaml").unwrap().text().unwrap();
        let (before, after) = settings.split_once("changelog").unwrap();
        assert!(own.starts_with(before) && own.ends_with(after) && own != settings, "{own}");
        assert_eq!(failures(&skill, files, &context), []);
    }
}

#[test]
fn an_authors_placebo_may_give_orders_but_not_the_skills() {
    let skill = skill(SKILL);
    let rules = |text: &str, allows_orders| -> Vec<LintRule> {
        let placebo = Placebo { files: &folder(text), allows_orders };
        let mut found = lint(&skill, &[placebo], &Context::default(), &[]).concat();
        found.retain(LintFinding::fails);
        found.iter().map(|found| found.rule).filter(|rule| *rule != LintRule::Length).collect()
    };
    assert_eq!(rules("Always prefer British spelling.", false), [LintRule::Directive]);
    assert_eq!(rules("Always prefer British spelling.", true), []);
    assert!(
        rules("The changelog keeps the newest version on top.", true).contains(&LintRule::Phrase)
    );
}
