"""ViNT and NoMaD, scaled down until one core can train them: the shapes that set their sizes."""

from itertools import pairwise

_Shapes = dict[str, tuple[int, ...]]
# A turn shifts so small an image by few pixels, which a small network learns far sooner.
SMALL_IMAGE = (32, 24)  # px
_GOAL_WIDTHS = (32, 16, 64, 96, 96, 128)  # of the stem and the blocks
_TOKEN = 64


def _under(prefix: str, shapes: _Shapes) -> _Shapes:
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _linears(prefix: str, *widths: int) -> _Shapes:
    pairs = enumerate(pairwise(widths))
    return {f"{prefix}.{2 * i}.weight": (after, before) for i, (before, after) in pairs}


def _efficientnet(channels: int, stem: int, *widths: int) -> _Shapes:
    """With full convolutions for the depthwise ones, which a CPU trains several times slower."""

    def norm(number: int, width: int) -> _Shapes:
        return {f"_bn{number}.{name}": (width,) for name in ("weight", "running_mean")}

    shapes = {"_conv_stem.weight": (stem, channels, 3, 3), **norm(0, stem)}
    for index, (before, after) in enumerate(pairwise((stem, *widths))):
        kernel = 3 if index else 1
        squeezed = max(before // 4, 1)
        block = {"_depthwise_conv.weight": (after, before, kernel, kernel), **norm(1, after)}
        block |= {"_se_reduce.weight": (squeezed, after, 1, 1), "_se_reduce.bias": (squeezed,)}
        block |= {"_se_expand.weight": (after, squeezed, 1, 1), "_se_expand.bias": (after,)}
        block |= {"_project_conv.weight": (after, after, 1, 1), **norm(2, after)}
        shapes |= _under(f"_blocks.{index}", block)
    features = 2 * widths[-1]
    return shapes | {"_conv_head.weight": (features, widths[-1], 1, 1), **norm(1, features)}


def _tokeniser(*scene_widths: int) -> _Shapes:
    return {
        **_under("obs_encoder", _efficientnet(3, *scene_widths)),
        **_under("goal_encoder", _efficientnet(6, *_GOAL_WIDTHS)),
        "compress_obs_enc.weight": (_TOKEN, 2 * scene_widths[-1]),
        "compress_goal_enc.weight": (_TOKEN, 2 * _GOAL_WIDTHS[-1]),
    }


def _attention(name: str) -> _Shapes:
    """Over the current frame and the goal."""
    return {
        "positional_encoding.pos_enc": (1, 2, _TOKEN),
        f"{name}.layers.0.linear1.weight": (2 * _TOKEN, _TOKEN),
    }


def _unet(narrow: int, wide: int) -> _Shapes:
    def level(before: int, width: int, kernel: int = 0) -> _Shapes:
        shapes: _Shapes = {"2.conv.weight": (width, width, kernel)} if kernel else {}
        for index, inputs in enumerate((before, width)):
            shapes[f"{index}.blocks.0.block.0.weight"] = (width, inputs, 3)
            shapes[f"{index}.blocks.1.block.0.weight"] = (width, width, 3)
            shapes[f"{index}.cond_encoder.1.weight"] = (width, 2 * _TOKEN)
        return shapes

    return {
        **{f"diffusion_step_encoder.{n}.weight": (_TOKEN, _TOKEN) for n in (1, 3)},
        **_under("down_modules.0", level(2, narrow, 3)),
        **_under("down_modules.1", level(narrow, wide)),
        **_under("mid_modules", level(wide, wide)),
        **_under("up_modules.0", level(2 * wide, narrow, 4)),
        "final_conv.0.block.0.weight": (narrow, narrow, 3),
        "final_conv.1.weight": (2, narrow, 1),
    }


SMALL_PRIORS: dict[str, _Shapes] = {
    "small-vint": {
        **_tokeniser(4, 2),
        **_under("decoder", _attention("sa_decoder")),
        "decoder.output_layers.0.weight": (2 * _TOKEN, 2 * _TOKEN),
        **_linears("dist_predictor", 2 * _TOKEN, 1),
        **_linears("action_predictor", 2 * _TOKEN, 32),
    },
    "small-nomad": {
        **_under("vision_encoder", _tokeniser(8, 4, 16, 32, 48) | _attention("sa_encoder")),
        **_under("noise_pred_net", _unet(32, 48)),
        **_linears("dist_pred_net.network", _TOKEN, 64, 1),
    },
}
RESNET_NOMAD_SHAPES: _Shapes = {
    "matcher.out.weight": (_TOKEN, 256),
    "matcher.panning": (),
    **_under("noise_pred_net", _unet(32, 48)),
    **_linears("dist_pred_net.network", _TOKEN, 64, 1),
}
