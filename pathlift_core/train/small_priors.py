"""GNM and NoMaD, scaled down until two cores can train them: the shapes that set their sizes."""

from itertools import pairwise

_Shapes = dict[str, tuple[int, ...]]
# A turn shifts so small an image by few pixels, which a small network learns far sooner.
SMALL_IMAGE = (44, 32)  # px
_WIDTHS = (24, 16, 32, 48, 64, 80)  # of the stem and the stages
_FEATURES, _TOKEN = 192, 64


def _under(prefix: str, shapes: _Shapes) -> _Shapes:
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _linears(prefix: str, *widths: int) -> _Shapes:
    pairs = enumerate(pairwise(widths))
    return {f"{prefix}.{2 * i}.weight": (after, before) for i, (before, after) in pairs}


def _mobilenet(channels: int, widths: tuple[int, ...]) -> _Shapes:
    shapes: _Shapes = {"0.0.weight": (widths[0], channels, 3, 3)}
    for index, (before, after) in enumerate(pairwise(widths), 1):
        inner = before if index == 1 else 3 * before
        layers: list[_Shapes] = [{"0.weight": (inner, before, 1, 1)}] * (index > 1)
        layers += [
            {"0.weight": (inner, 1, 3, 3)},
            {"weight": (after, inner, 1, 1)},
            {"weight": (after,)},
        ]
        for number, layer in enumerate(layers):
            shapes |= _under(f"{index}.conv.{number}", layer)
    return shapes | {f"{len(widths)}.0.weight": (_FEATURES, widths[-1], 1, 1)}


def _efficientnet(channels: int, widths: tuple[int, ...]) -> _Shapes:
    def norm(number: int, width: int) -> _Shapes:
        return {f"_bn{number}.{name}": (width,) for name in ("weight", "running_mean")}

    shapes = {"_conv_stem.weight": (widths[0], channels, 3, 3), **norm(0, widths[0])}
    for index, (before, after) in enumerate(pairwise(widths)):
        inner, squeezed = 3 * before if index else before, max(before // 4, 1)
        block = {"_expand_conv.weight": (inner, before, 1, 1), **norm(0, inner)} if index else {}
        block |= {"_depthwise_conv.weight": (inner, 1, 3, 3), **norm(1, inner)}
        block |= {"_se_reduce.weight": (squeezed, inner, 1, 1), "_se_reduce.bias": (squeezed,)}
        block |= {"_se_expand.weight": (inner, squeezed, 1, 1), "_se_expand.bias": (inner,)}
        block |= {"_project_conv.weight": (after, inner, 1, 1), **norm(2, after)}
        shapes |= _under(f"_blocks.{index}", block)
    return shapes | {"_conv_head.weight": (_FEATURES, widths[-1], 1, 1), **norm(1, _FEATURES)}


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


_NOMAD_VISION = {
    **_under("obs_encoder", _efficientnet(3, (4, 2, 4))),
    **_under("goal_encoder", _efficientnet(6, _WIDTHS)),
    **{f"compress_{part}_enc.weight": (_TOKEN, _FEATURES) for part in ("obs", "goal")},
    "positional_encoding.pos_enc": (1, 2, _TOKEN),
    "sa_encoder.layers.0.linear1.weight": (2 * _TOKEN, _TOKEN),
}
SMALL_PRIORS: dict[str, _Shapes] = {
    "small-gnm": {
        **_under("obs_mobilenet", _mobilenet(3, (4, 2, 4))),
        **_under("goal_mobilenet", _mobilenet(6, _WIDTHS)),
        **_linears("compress_observation", _FEATURES, 16),
        **_linears("compress_goal", _FEATURES, 128),
        **_linears("linear_layers", 144, 128, 64),
        **_linears("dist_predictor", 64, 1),
        **_linears("action_predictor", 64, 32),
    },
    "small-nomad": {
        **_under("vision_encoder", _NOMAD_VISION),
        **_under("noise_pred_net", _unet(32, 48)),
        **_linears("dist_pred_net.network", _TOKEN, 32, 1),
    },
}
