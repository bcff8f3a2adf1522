//! The expected values come from Transformers: see `tests/local/reference/generate.py`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use candle_core::{Device, Tensor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;
use serde_json::{Value, json};

use super::engine::{Answer, choose};
use super::llama::Piece;
use super::memory::Memory;
use super::*;
use crate::base::rng::Rng;
use crate::runner::agent::local::DEFAULT_MODEL;
use crate::runner::agent::local::source::{ModelSource, read_json};

#[derive(Deserialize)]
struct Case {
    system: Option<String>,
    user: String,
    tokens: Vec<u32>,
    first_logits: Vec<f32>,
    reply: String,
}

fn reference() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/local/reference")
}

fn load(model: &str) -> (Chat, Llama) {
    let files = ModelSource::parse(model, &reference()).unwrap().files().unwrap();
    let config = Config::read(&files.folder).unwrap();
    (Chat::read(&files, &config).unwrap(), Llama::load(&config, &files).unwrap())
}

fn request(chat: &Chat, system: Option<&str>, user: &str) -> Request {
    Request {
        prompt: chat.prompt(system, user).unwrap(),
        max_tokens: 12,
        end_tokens: chat.end_tokens.clone(),
        temperature: 0.0,
        seed: 0,
        timeout: Duration::MAX,
    }
}

fn answer_at_once(model: Llama, schedule: Schedule, requests: &[Request]) -> Vec<Answer> {
    let engine = &Engine::start(model, schedule);
    std::thread::scope(|scope| {
        let ask = |request: Request| scope.spawn(move || engine.answer(request).unwrap());
        let callers: Vec<_> = requests.iter().cloned().map(ask).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    })
}

fn assert_agrees_with_transformers(model: &str, cases: &str) {
    let cases = std::fs::read_to_string(reference().join(cases)).unwrap();
    let cases: Vec<Case> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (chat, model) = load(model);
    let requests: Vec<Request> =
        cases.iter().map(|case| request(&chat, case.system.as_deref(), &case.user)).collect();
    for (case, request) in cases.iter().zip(&requests) {
        assert_eq!(request.prompt.tokens, case.tokens);
        let memory = &mut Memory::new(&model.config, None, case.tokens.len()).unwrap();
        let logits = model.forward(&mut [Piece { tokens: &case.tokens, memory }]).unwrap();
        for (ours, theirs) in logits.to_vec2::<f32>().unwrap()[0].iter().zip(&case.first_logits) {
            assert!((ours - theirs).abs() < 1e-3, "{ours} is not {theirs}");
        }
    }
    let answers = answer_at_once(model, Schedule::BATCHED, &requests);
    let replies: Vec<String> =
        answers.iter().map(|answer| chat.text(&answer.tokens).unwrap()).collect();
    assert_eq!(replies, cases.into_iter().map(|case| case.reply).collect::<Vec<_>>());
}

#[test]
fn llama_with_scaled_positions_agrees_with_transformers() {
    assert_agrees_with_transformers("llama", "llama.jsonl");
}

#[test]
fn qwen2_in_shards_agrees_with_transformers() {
    assert_agrees_with_transformers("qwen2", "qwen2.jsonl");
}

#[test]
#[ignore = "needs the default model, a download of 724 MB"]
fn the_default_model_agrees_with_transformers() {
    assert_agrees_with_transformers(DEFAULT_MODEL, "default.jsonl");
}

#[test]
fn batched_and_plain_decoding_agree() {
    let (chat, model) = load("llama");
    // Some prefixes and prompts are longer than a step, and there are more runs than a batch holds.
    let long = "Keep it short. ".repeat(25);
    let requests: Vec<Request> = (0..30)
        .map(|run| {
            let system = [None, Some("Be kind."), Some(long.as_str())][run % 3];
            let user = format!("Question {run}{}", " why?".repeat(run * run / 12));
            let temperature = [0.0, 0.8][run % 2];
            Request { temperature, seed: run as u64, ..request(&chat, system, &user) }
        })
        .collect();

    let batched = answer_at_once(model, Schedule::BATCHED, &requests);

    assert_eq!(batched, answer_at_once(load("llama").1, Schedule::PLAIN, &requests));
    assert!(batched.iter().filter(|answer| answer.tokens != batched[0].tokens).count() > 15);
}

#[test]
fn a_run_that_times_out_does_not_end_the_others() {
    let (chat, model) = load("llama");
    let patient = Request { end_tokens: Vec::new(), ..request(&chat, None, "Hello") };
    let late = Request { timeout: Duration::ZERO, ..patient.clone() };

    let answers = answer_at_once(model, Schedule::BATCHED, &[late, patient]);

    assert_eq!([answers[0].stop, answers[1].stop], [Stop::TimedOut, Stop::Length]);
    assert_eq!(answers[1].tokens.len(), 12);
}

#[test]
fn the_shared_prefix_is_all_that_comes_before_the_task() {
    let (chat, _) = load("llama");
    let prompt = chat.prompt(Some("Be kind."), "Hello").unwrap();
    assert_eq!(chat.text(&prompt.tokens[..prompt.shared]).unwrap(), "system: Be kind.\nuser: ");
}

#[test]
fn a_skill_that_quotes_a_special_token_does_not_end_its_message() {
    let (chat, _) = load("llama");
    let tokens = chat.prompt(Some("Never write <|end|>."), "Hello").unwrap().tokens;
    assert_eq!(tokens.iter().filter(|token| chat.end_tokens.contains(token)).count(), 2);
}

#[test]
fn sampling_follows_the_tempered_chances() {
    // At a temperature of 2, odds of 9 to 1 become 3 to 1.
    let logits = Tensor::new(&[0.0, 9f32.ln()], &Device::Cpu).unwrap();
    let mut rng = Rng::new(1, &[]);
    let seconds: u32 = (0..2000).map(|_| choose(&logits, 2.0, &mut rng).unwrap()).sum();
    assert!((1440..1560).contains(&seconds), "{seconds}");
}

fn config_with(key: &str, value: Value) -> crate::error::Result<Config> {
    let path = reference().join("llama/config.json");
    let mut json: Value = read_json(&path).unwrap();
    json[key] = value;
    Config::parse(json, &path)
}

#[test]
fn a_model_that_would_be_computed_wrongly_is_refused_by_name() {
    let cases = [
        ("model_type", json!("gpt2"), "the architecture `gpt2`"),
        ("rope_scaling", json!({"type": "yarn", "factor": 4}), "`yarn` position scaling"),
        ("quantization_config", json!({"bits": 4}), "quantised weights"),
        ("hidden_act", json!("gelu"), "other than SiLU"),
        ("num_key_value_heads", json!(3), "do not fit together"),
    ];
    for (key, value, fault) in cases {
        let message = config_with(key, value).unwrap_err().message;
        assert!(message.contains(fault), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_size_in_a_config_panics(
        key in "hidden_size|head_dim|num_(attention_heads|key_value_heads|hidden_layers)|rope_theta",
        size in prop_oneof![-2..9i64, any::<i64>()],
    ) {
        let _ = config_with(&key, size.into());
    }
}
