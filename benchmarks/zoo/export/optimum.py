"""Transformers models, exported by Optimum through TorchScript."""

from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
import transformers as hf
from optimum.exporters.onnx import onnx_export_from_model

from tests.helpers.torch_models import DECODER, ENCODER, TOKENS, llama, seeded

GENERATION = "text-generation-with-past"
TRANSLATION = "text2text-generation-with-past"
CLASSIFICATION = "image-classification"


def _export(path: Path, model: torch.nn.Module, task: str, part: str = "model") -> None:
    with TemporaryDirectory() as folder:
        onnx_export_from_model(model, folder, task=task, do_validation=False)
        onnx.save(onnx.load(Path(folder, f"{part}.onnx")), path)


def llama_kv(path: Path) -> None:
    _export(path, llama(), GENERATION)


def qwen3_kv(path: Path) -> None:
    _export(path, seeded(hf.Qwen3ForCausalLM, hf.Qwen3Config(head_dim=16, **DECODER)), GENERATION)


def gpt2_kv(path: Path) -> None:
    config = hf.GPT2Config(vocab_size=256, n_embd=64, n_layer=2, n_head=4, n_positions=256)
    _export(path, seeded(hf.GPT2LMHeadModel, config), GENERATION)


def moe_kv(path: Path) -> None:
    config = hf.Qwen3MoeConfig(
        head_dim=16, num_experts=4, num_experts_per_tok=2, moe_intermediate_size=32, **DECODER
    )
    _export(path, seeded(hf.Qwen3MoeForCausalLM, config), GENERATION)


def _t5() -> torch.nn.Module:
    config = hf.T5Config(
        vocab_size=256,
        d_model=64,
        d_kv=16,
        d_ff=128,
        num_layers=2,
        num_heads=4,
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=0,
    )
    return seeded(hf.T5ForConditionalGeneration, config)


def t5_encoder(path: Path) -> None:
    _export(path, _t5(), TRANSLATION, "encoder_model")


def t5_decoder_kv(path: Path) -> None:
    _export(path, _t5(), TRANSLATION, "decoder_with_past_model")


def whisper_decoder_merged(path: Path) -> None:
    config = hf.WhisperConfig(
        d_model=64,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=4,
        decoder_attention_heads=4,
        encoder_ffn_dim=128,
        decoder_ffn_dim=128,
        max_target_positions=128,
        suppress_tokens=None,
        begin_suppress_tokens=None,
        decoder_start_token_id=1,
        **TOKENS,
    )
    model = seeded(hf.WhisperForConditionalGeneration, config)
    _export(path, model, "automatic-speech-recognition-with-past", "decoder_model_merged")


def bert(path: Path) -> None:
    config = hf.BertConfig(vocab_size=256, **ENCODER)
    _export(path, seeded(hf.BertModel, config), "feature-extraction")


def deberta(path: Path) -> None:
    config = hf.DebertaV2Config(
        vocab_size=256,
        relative_attention=True,
        pos_att_type=["p2c", "c2p"],
        position_buckets=16,
        pooler_hidden_size=64,
        **ENCODER,
    )
    _export(path, seeded(hf.DebertaV2ForSequenceClassification, config), "text-classification")


def swin(path: Path) -> None:
    config = hf.SwinConfig(
        image_size=64, embed_dim=16, depths=[2, 2], num_heads=[2, 4], window_size=4
    )
    _export(path, seeded(hf.SwinForImageClassification, config), CLASSIFICATION)


def segformer(path: Path) -> None:
    """As in the published models, the first stage has one head and the last reduces no keys."""
    config = hf.SegformerConfig(
        hidden_sizes=[8, 16, 24, 32],
        depths=[1, 1, 1, 1],
        num_attention_heads=[1, 2, 3, 4],
        sr_ratios=[8, 4, 2, 1],
        decoder_hidden_size=16,
        num_labels=5,
    )
    _export(path, seeded(hf.SegformerForSemanticSegmentation, config), "semantic-segmentation")


def detr(path: Path) -> None:
    backbone = hf.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], out_features=["stage2"]
    )
    config = hf.DetrConfig(
        use_timm_backbone=False,
        use_pretrained_backbone=False,
        backbone=None,
        backbone_config=backbone,
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_attention_heads=4,
        decoder_attention_heads=4,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        num_queries=10,
    )
    _export(path, seeded(hf.DetrForObjectDetection, config), "object-detection")


def convnext(path: Path) -> None:
    config = hf.ConvNextV2Config(num_stages=2, hidden_sizes=[16, 32], depths=[1, 2], image_size=64)
    _export(path, seeded(hf.ConvNextV2ForImageClassification, config), CLASSIFICATION)


def mobilenetv2(path: Path) -> None:
    config = hf.MobileNetV2Config(depth_multiplier=0.25, image_size=64)
    _export(path, seeded(hf.MobileNetV2ForImageClassification, config), CLASSIFICATION)


def wav2vec2(path: Path) -> None:
    config = hf.Wav2Vec2Config(
        conv_dim=[16, 16, 16],
        conv_stride=[5, 4, 4],
        conv_kernel=[10, 8, 4],
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
        **ENCODER,
    )
    _export(path, seeded(hf.Wav2Vec2ForCTC, config), "automatic-speech-recognition")
