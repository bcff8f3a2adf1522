//! Finds the small changes that can turn a rule around: a negation, a quantifier or a number.

/// In English, and the commonest of German, French, Spanish, Portuguese, Italian and Russian.
const NEGATIONS: &str = "not no never none nothing nobody nowhere neither nor non without avoid \
    except unless nicht kein keine keinen nie niemals ohne ne pas jamais aucun aucune sans nunca \
    sin não sem nenhum mai senza не нет ни никогда без нельзя";
const QUANTIFIERS: &str = "all every everything each any anything some always sometimes usually \
    often rarely seldom only both either most least few fewer many several more less immer alle nur \
    toujours tous toutes chaque siempre sempre todos todas cada ogni всегда все только";
const NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty \
    seventy eighty ninety hundred thousand million once twice half dozen single first second third";
/// All three kinds in Chinese, Japanese and Korean, where they are not set apart by spaces.
const CHARACTERS: &str =
    "不没沒无無非未勿别別禁否必都全每仅僅只总總零一二两兩三四五六七八九十百千万なずん않안못말";
/// Changes that are further apart are in different sentences.
const CLAUSE_WORDS: usize = 10;
const NEGATING_PREFIXES: [&str; 7] = ["un", "in", "im", "il", "ir", "dis", "non"];

/// Whether putting the words `come` in place of `gone` changes a negation, a quantifier or a number.
pub fn is_changed(gone: &[&str], come: &[&str]) -> bool {
    let gone = parts(gone);
    let come = parts(come);
    let negates = |longer: &[String], shorter: &[String]| {
        let mut stems = longer.iter().filter(|word| !shorter.contains(word)).flat_map(|word| {
            NEGATING_PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix))
        });
        stems.any(|stem| stem.len() > 3 && shorter.iter().any(|word| word == stem))
    };
    !decisive(&gone).eq(decisive(&come)) || negates(&gone, &come) || negates(&come, &gone)
}

/// Whether a word crosses a negation, as in "tabs, not spaces" and "spaces, not tabs". Each side is
/// given as the words that go and those that come.
pub fn crosses_negation(before: [&[&str]; 2], between: &[&str], after: [&[&str]; 2]) -> bool {
    let is_negation = |part: &String| NEGATIONS.split_whitespace().any(|word| word == part);
    let moves = |from, to| {
        let to = parts(to);
        parts(from).iter().any(|part| !part.is_empty() && to.contains(part))
    };
    between.len() <= CLAUSE_WORDS
        && parts(between).iter().any(is_negation)
        && (moves(before[0], after[1]) || moves(after[0], before[1]))
}

/// The words in lower case, without punctuation, and with `not` written out.
fn parts(words: &[&str]) -> Vec<String> {
    let text = words.join(" ").to_lowercase().replace('’', "'");
    let text = text.replace("n't", " not").replace("cannot", "can not");
    text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect()
}

fn decisive(parts: &[String]) -> impl Iterator<Item = &String> {
    let listed = || [NEGATIONS, QUANTIFIERS, NUMBERS].into_iter().flat_map(str::split_whitespace);
    parts.iter().filter(move |part| {
        part.contains(|c: char| c.is_numeric() || CHARACTERS.contains(c))
            || listed().any(|word| word == *part)
    })
}
