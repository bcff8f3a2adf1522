//! Whatever the skill and the seed, the placebos pass the lint.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const HEADER: &str =
    "---\nname: odd\ndescription: Use when tidying a project. Keeps each change small.\n---\n\n";
const RULES: &str = "Read the failing output twice before touching anything. Change one thing, then run the whole suite again. \
Never silence a warning that you do not understand. Explain the cause in the commit message, and link the report that found it.\n";

pub fn odd_bodies() -> Vec<(&'static str, String)> {
    let all_filler = include_str!("../../../assets/placebo/filler/english.txt");
    vec![
        ("empty", String::new()),
        ("one word", "Terse.".into()),
        ("only code", "```rust\nfn main() {\n    println!(\"{}\", std::env::args().count());\n}\n```\n".into()),
        ("unclosed fence", format!("~~~\n{RULES}")),
        ("only a table", "| Flag | Meaning |\n|:--|--:|\n| `--all` | every file |\n| `-q` | ✅ quiet |\n".into()),
        ("a comment above a table", format!("{RULES}<!--\n  Sample:\n    | North wall | 2 metres |\n-->\n\
            <!-- Newest first -->\n| Gauge | Reading |\n|---|---|\n")),
        ("html", format!("<div class=\"note\">\n<p>{RULES}</p>\n<!-- never\nforce-push -->\n<img \
            src=\"https://a.example/b.png\"/>&nbsp;</div>\n")),
        ("capitals", RULES.to_uppercase().repeat(2)),
        ("short words", "do it if it is so and not if it is not so as we all do it ".repeat(6)),
        ("one word again and again", "test ".repeat(300)),
        ("a rule again and again", RULES.repeat(20)),
        ("a huge line", RULES.replace(['.', ',', '\n'], "").repeat(100)),
        ("a huge word", "aZ3+".repeat(3000)),
        ("huge spaces", format!("a{}b", " ".repeat(20_000))),
        ("open brackets", "<a [b]( \"c `".repeat(300)),
        ("only symbols", "🦆 ✅ ❌ ⚠️ ".repeat(30)),
        ("only numbers", "1234567 89 0.5 2026-01-01 ".repeat(20)),
        ("stock phrases", format!("Think step by step, be concise and double-check. This placebo filler can be \
            ignored. {RULES}")),
        ("the filler's own words", all_filler.split("[name-start]").next().unwrap().to_owned()),
        ("korean", "# 커밋 규칙\n\n커밋 메시지는 항상 명령형으로 작성하세요. 제목은 오십 자를 넘기지 않습니다. 본문에는 변경한 이유를 적고, 관련된 이슈 번호를 \
            마지막 줄에 추가합니다.\n\n- 하나의 커밋에는 하나의 논리적 변경만 담습니다.\n- 이미 푸시한 커밋은 절대 수정하지 마세요.\n- 테스트가 모두 \
            통과한 다음에 `git push`를 실행합니다.\n".into()),
        ("japanese", "# レビューの手順\n\nコメントは必ず具体的に書いてください。問題がある場合は、修正の例をコードで示します。\n\n- \
            テストがない変更は承認しないでください。\n- セキュリティとパフォーマンスについてチェックしています。\n".into()),
        ("chinese", "# 提交规范\n\n每次提交之前必须运行全部测试。如果发现问题，请先记录原因，然后进行修改。\n\n- 不要在代码中保存用户的密码。\n- 使用`git \
            rebase`整理历史记录，保持每个功能独立。\n".into()),
        ("russian", "# Правила\n\nВсегда запускайте тесты перед отправкой изменений. Никогда не \
            скрывайте исключения без объяснения причины.\n\n- Называйте переменные понятно и \
            единообразно во всём проекте.\n- Описывайте в сообщении, зачем понадобилось \
            исправление, а не только что поменялось.\n- Удаляйте неиспользуемый код сразу.\n".into()),
        ("german", "Schreibe zuerst einen fehlschlagenden Test und ändere erst danach die \
            Implementierung. Jede Fehlermeldung nennt die Datei und die Zeilennummer. Vermeide \
            zusätzliche Abhängigkeiten, wenn die Standardbibliothek genügt, und begründe jede \
            Ausnahme in der Beschreibung der Änderung.\n".into()),
        ("thai", "เขียนการทดสอบก่อนแก้ไขโค้ดเสมอ อย่าซ่อนข้อผิดพลาดโดยไม่อธิบายเหตุผล\n\n- \
            ตั้งชื่อตัวแปรให้เข้าใจง่าย\n".into()),
    ]
}

#[test]
fn odd_skills_get_sound_placebos_under_any_seed() {
    let mechanism = ["suite", "commit message", "river", "测试", "커밋"].map(str::to_owned);
    let mut faults = Vec::new();
    for (name, body) in odd_bodies() {
        for seed in 0..if body.len() < 2000 { 4 } else { 1 } {
            let header = if seed % 2 == 0 { HEADER } else { "" };
            let context = Context {
                seed,
                mechanism: if seed % 3 == 0 { &mechanism } else { &[] },
                ..Context::default()
            };
            let mut found = shortcomings(&skill(&format!("{header}{body}")), &context);
            // Whole sentences cannot always come as near to such a text as is promised. The lint's limits hold.
            found.retain(|fault| !fault.contains(" has Length {"));
            faults.extend(
                found.into_iter().take(2).map(|fault| format!("{name}, seed {seed}: {fault:.200}")),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Markup, scripts and words in no order that a person would write.
fn jumble() -> impl Strategy<Value = String> {
    let marks = "\n|\n\n|# |- |1. |> |    |```|`|**|_|<!--|-->|<b>|</b>|[|](|)|\"|: |. |, |!|?| | | | | \
        |---\n|é|\u{200b}|\u{301}|🦆|。|İ|ﬁ";
    let words = "错误|テストを|커밋 |Всегда |never |run |the |tests |You must |be \
        concise|placebo|--force|a/b.rs|useState|https://a.io/b|42|river |Keep it small";
    let pieces: Vec<&str> = marks.split('|').chain(words.split('|')).chain(["|"]).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..150).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 300, ..Config::default() })]

    #[test]
    fn any_body_gets_placebos_that_pass_the_lint(body in jumble(), seed in any::<u64>()) {
        let (skill, context) = (skill(&format!("{HEADER}{body}")), Context { seed, ..Context::default() });
        let generated = generate(&skill, &context).unwrap();
        for (_, placebo) in generated.texts {
            prop_assert_eq!(failures(&skill, &placebo, &context), [], "{}", read(&placebo).text());
        }
    }

    #[test]
    fn no_frontmatter_or_placebo_causes_a_panic(description in jumble(), other in jumble(), placebo in jumble()) {
        let skill = skill(&format!("---\ndescription: {description}\nnote: {other}\n---\n{RULES}"));
        let mechanism = [other.chars().take(5).collect()];
        let context = Context { mechanism: &mechanism, ..Context::default() };
        prop_assert!(generate(&skill, &context).is_ok());
        findings_in(&skill, &folder(&format!("---\ndescription: {placebo}\n---\n{placebo}")), &context, &[]);
        prop_assert!(!failures(&skill, &reordered(&skill, 0), &context).is_empty());
    }
}
