//! Version 2: the wordings of `matched`, what its placebos keep, and its lint.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::base::files::Digest;
use crate::placebo::markup::{self, LineKind, Style};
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
    assert_eq!(Digest::of(digests).short(), "76ddb0c5a424");
}

#[test]
fn four_different_wordings_have_the_skills_length_and_skeleton_and_speak_to_the_agent() {
    let skill = skill(SKILL);
    assert_eq!(shortcomings(&skill, &Context::default()), [""; 0]);
    let kinds = |text| markup::lines(text, Style::Markdown).into_iter().map(|line| line.kind);
    let wordings = wordings(&skill, &Context::default());
    for wording in &wordings {
        assert!(kinds(wording.body()).eq(kinds(skill.body())), "{}", wording.body());
        assert!(wording.body().to_lowercase().matches("you").count() >= 5, "{}", wording.body());
    }
    assert_eq!(wordings.iter().map(Skill::body).collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn a_wording_has_none_of_the_skills_terms_even_if_the_skill_is_a_pep_talk() {
    let pep_talk =
        skill(&"Take pride in your craft, and keep your calm confidence in each task. ".repeat(6));
    let theirs: BTreeSet<u64> = words::of(pep_talk.text()).iter().map(|term| term.key).collect();
    for wording in wordings(&pep_talk, &Context::default()) {
        let mut shared = words::of(wording.body());
        shared.retain(|term| term.is_content && theirs.contains(&term.key));
        assert_eq!(shared, []);
    }
}

#[test]
fn a_long_skill_does_not_get_one_sentence_over_and_over() {
    let long = skill(&"- Sort every entry by its date.\n- Then file it.\n".repeat(300));
    assert!(most_repeats(wordings(&long, &Context::default())[0].body()) <= 6);
}

#[test]
fn a_wording_is_in_the_skills_language() {
    for (sentence, word) in [
        ("提交之前先运行全部测试，并且说明每一处修改的原因。", "你"),
        ("コミットする前にすべてのテストを実行し、変更の理由を書きます。", "あなた"),
        ("커밋하기 전에 모든 테스트를 실행하고 변경한 이유를 적습니다. ", "당신"),
    ] {
        let skill = skill(&format!("{}\n\n", sentence.repeat(2).trim()).repeat(4));
        for wording in wordings(&skill, &Context::default()) {
            assert!(wording.body().contains(word), "{}", wording.body());
            assert_eq!(failures(&skill, wording.files(), &Context::default()), []);
        }
    }
}

#[test]
fn a_placebo_keeps_the_whole_description_but_for_declared_terms() {
    let skill = skill(METHOD_IN_DESCRIPTION);
    for (_, files) in generate(&skill, &Context::default()).unwrap().folders() {
        assert_eq!(read(files).description(), skill.description());
    }
    let mechanism = ["kind".to_owned()];
    let context = Context { mechanism: &mechanism, ..Context::default() };
    let placebo = &wordings(&skill, &context)[0];
    let (before, after) = skill.description().unwrap().split_once("kind").unwrap();
    let own = placebo.description().unwrap();
    assert!(own.starts_with(before) && own.ends_with(after) && !own.contains("kind"), "{own}");
    assert_eq!(failures(&skill, placebo.files(), &context), []);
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
        let found =
            failures(&skill, &folder(text), &Context { allows_orders, ..Context::default() });
        found.iter().map(|found| found.rule).filter(|rule| *rule != LintRule::Length).collect()
    };
    assert_eq!(rules("Always prefer British spelling.", false), [LintRule::Directive]);
    assert_eq!(rules("Always prefer British spelling.", true), []);
    assert!(
        rules("The changelog keeps the newest version on top.", true).contains(&LintRule::Phrase)
    );
}
