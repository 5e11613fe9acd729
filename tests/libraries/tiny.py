"""Models and tokenizers that are made on the spot."""

from pathlib import Path

WORDS = ("odd", "even")  # The policy can write no others, so its completions often repeat.
END = "<|im_end|>"


def word_tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    vocabulary = {word: n for n, word in enumerate(("<end>", "<other>", *WORDS))}
    splitter = Tokenizer(models.WordLevel(vocabulary, unk_token="<other>"))
    splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=splitter,
        eos_token="<end>",
        pad_token="<end>",
        chat_template="{% for message in messages %}{{ message.content }} {% endfor %}",
    )


def byte_tokenizer(chat_template, special_tokens=()):
    """It can spell any text."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    splitter = Tokenizer(models.BPE({byte: n for n, byte in enumerate(alphabet)}, []))
    splitter.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    splitter.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(
        tokenizer_object=splitter,
        bos_token="<s>",
        eos_token=END,
        pad_token=END,
        extra_special_tokens=list(special_tokens),
        chat_template=chat_template,
    )


def chat_templates():
    """Those of real models, which TRL ships, by name."""
    import trl

    files = sorted(Path(trl.__file__).with_name("chat_templates").glob("*.jinja"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


def policy(tokenizer):
    """A model of one layer, with random weights."""
    from transformers import LlamaConfig, LlamaForCausalLM, set_seed

    set_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    marks = {f"{n}_token_id": getattr(tokenizer, f"{n}_token_id") for n in ("bos", "eos", "pad")}
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes, **marks)
    return LlamaForCausalLM(config)


def grpo_trainer(tokenizer, rows, rewards, steps, write=None, **settings):
    """Each step has 8 completions of each of 2 rows, unless the settings differ.

    `write(step, place)` scripts the policy: it gives the text at each place of a step's batch.
    """
    import torch
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    usual = {"per_device_train_batch_size": 16, "num_generations": 8, "max_completion_length": 2}
    config = GRPOConfig(
        output_dir="policy",
        use_cpu=True,
        bf16=False,
        max_steps=steps,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **usual | settings,
    )
    model = policy(tokenizer)
    trainer = GRPOTrainer(
        model,
        reward_funcs=rewards,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )

    def generate(input_ids, **others):
        texts = [write(trainer.state.global_step, place) for place in range(len(input_ids))]
        written = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, written["input_ids"]], dim=1)

    if write:
        model.generate = generate
    return trainer
