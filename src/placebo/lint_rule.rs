//! The lint's rules, by the ids that findings carry.

use crate::base::text::keywords;

keywords! {
    pub enum LintRule {
        Length = "length",
        Term = "term",
        Phrase = "phrase",
        Sentence = "sentence",
        Paraphrase = "paraphrase",
        Vocabulary = "vocabulary",
        Identifier = "identifier",
        Directive = "directive",
        Practice = "practice",
        Advice = "advice",
        Coaching = "coaching",
        Reveal = "reveal",
        Language = "language",
        Hidden = "hidden",
        Description = "description",
        Holdout = "holdout",
        Skeleton = "skeleton",
        Name = "name",
    }
}
