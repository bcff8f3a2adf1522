"""Writes two tiny random models, and what Transformers computes with them and with the default model.

Run it from this folder, with torch and transformers installed. The tests compare against its output.
"""

import json
from pathlib import Path

import tokenizers
import torch
import transformers

TEMPLATE = """{% for message in messages %}
<|start|>{{ message.role }}: {{ message.content | trim }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}<|start|>{% endif %}"""
CHATS = [
    (None, "What is the capital of France?"),
    ("Answer in French.", "Say hello."),
    ("Answer in French.", "Count from one to five, with commas."),
]
SHAPE = {
    "vocab_size": 98,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "bos_token_id": 0,
    "eos_token_id": 1,
}
LLAMA_3_POSITIONS = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def character_tokenizer():
    words = ["<|start|>", "<|end|>", "\n", *map(chr, range(32, 127))]
    core = tokenizers.Tokenizer(
        tokenizers.models.BPE({word: n for n, word in enumerate(words)}, [])
    )
    core.decoder = tokenizers.decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token=words[0], eos_token=words[1], chat_template=TEMPLATE
    )


def record(name, model, tokenizer):
    cases = []
    for system, user in CHATS:
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": user})
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = prompt["input_ids"][0].tolist()
        logits = model(**prompt).logits[0, -1, :16].tolist()
        reply = model.generate(**prompt, do_sample=False, max_new_tokens=12)[0, len(tokens) :]
        case = {"system": system, "user": user, "tokens": tokens}
        case["first_logits"] = [round(logit, 5) for logit in logits]
        case["reply"] = tokenizer.decode(reply, skip_special_tokens=True)
        cases.append(json.dumps(case))
    Path(f"{name}.jsonl").write_text("\n".join(cases) + "\n")


def tiny(name, config, shard_size):
    torch.manual_seed(1)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        weight.data = torch.randn_like(weight) * 0.4 + (1.0 if weight.dim() == 1 else 0.0)
    model.save_pretrained(name, max_shard_size=shard_size)
    tokenizer = character_tokenizer()
    tokenizer.save_pretrained(name)
    record(name, model, tokenizer)


tiny(
    "llama", transformers.LlamaConfig(**SHAPE, head_dim=8, rope_parameters=LLAMA_3_POSITIONS), "1MB"
)
tiny("qwen2", transformers.Qwen2Config(**SHAPE, tie_word_embeddings=True), "16KB")

DEFAULT = "HuggingFaceTB/SmolLM2-360M-Instruct"
REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
record(
    "default",
    transformers.AutoModelForCausalLM.from_pretrained(
        DEFAULT, revision=REVISION, dtype=torch.float32
    ),
    transformers.AutoTokenizer.from_pretrained(DEFAULT, revision=REVISION),
)
