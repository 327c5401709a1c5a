"""Colours that suit the user's style and the background of the axes.

A colour is chosen by its contrast with the background, which is the WCAG ratio of their luminances, from 1 to 21.
Contrast survives a print in grey, and means the same on a dark background as on a light one.
"""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

Colour = tuple[float, float, float]

BLACK = (0.0, 0.0, 0.0)
WHITE = (1.0, 1.0, 1.0)
LEAST_FOR_INK = 7.0  # leaves room for three lighter shades that can be told apart
LEAST_FOR_MARKS = 3.2


def luminance(colours: ArrayLike) -> np.ndarray:
    """The relative luminance of sRGB colours of shape (..., 3)."""
    channels = np.asarray(colours)
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def contrast(colours: ArrayLike, background: Colour) -> np.ndarray:
    ratio = (luminance(colours) + 0.05) / (luminance(background) + 0.05)
    return np.maximum(ratio, 1 / ratio)


class Palette:
    """The colours for one set of axes.

    `paper` is their background and `ink` their foreground. `light` and `middle` are two greys between those.
    """

    def __init__(self, ax: Axes) -> None:
        text_colour = to_rgb(matplotlib.rcParams["text.color"])
        self.paper = _background(ax, behind=_opposite(text_colour))
        is_legible = contrast(text_colour, self.paper) >= LEAST_FOR_INK
        self.ink = text_colour if is_legible else _opposite(self.paper)
        is_dark = luminance(self.paper) < luminance(self.ink)  # where the same contrast looks fainter
        self.light = self.shade(self.ink, 1.8 if is_dark else 1.45)
        self.middle = self.shade(self.ink, 4.2 if is_dark else LEAST_FOR_MARKS)
        self._cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [self.ink])

    def _hue(self, number: int) -> Colour:
        """A colour of the style's cycle, as it is."""
        return to_rgb(self._cycle[number % len(self._cycle)])

    def accent(self, number: int = 0) -> Colour:
        """A colour of the style's cycle, changed only if it is too near in lightness to the paper or the ink."""
        hue = self._hue(number)
        most = float(contrast(self.ink, self.paper)) / 3
        wanted = max(min(float(contrast(hue, self.paper)), most), LEAST_FOR_MARKS)
        return self.shade(hue, wanted)

    def strong(self, number: int) -> Colour:
        """A colour of the style's cycle, near enough to the ink to show on the middle grey."""
        return self.shade(self._hue(number), 2.3 * float(contrast(self.middle, self.paper)))

    def ramp(self, count: int, most: float, least: float) -> list[Colour]:
        """Colours of the style's colour map, in order, whose contrast falls evenly from `most` to `least`."""
        hues = matplotlib.colormaps[matplotlib.rcParams["image.cmap"]](np.linspace(0.15, 0.8, count))
        contrasts = np.geomspace(most, least, count)
        return [self.shade(to_rgb(hue), wanted) for hue, wanted in zip(hues, contrasts, strict=True)]

    def shade(self, colour: Colour, wanted: float) -> Colour:
        """The colour, blended with the paper or the ink until it has about this contrast with the paper."""
        towards = self.ink if contrast(colour, self.paper) < wanted else self.paper
        blends = np.linspace(colour, towards, 256)
        red, green, blue = blends[np.abs(contrast(blends, self.paper) - wanted).argmin()].tolist()
        return red, green, blue


def _opposite(colour: Colour) -> Colour:
    """Black or white, whichever stands out more against this colour."""
    return BLACK if contrast(BLACK, colour) > contrast(WHITE, colour) else WHITE


def _background(ax: Axes, behind: Colour) -> Colour:
    """The colour that shows in the axes. Where they and their figure are transparent, that is what lies behind."""
    layers: list[ColorType] = [ax.figure.figure.get_facecolor(), ax.figure.get_facecolor()]
    if ax.axison and ax.get_frame_on():
        layers.append(ax.get_facecolor())
    shown = np.array(behind)
    for layer in layers:
        *colour, opacity = to_rgba(layer)
        shown = opacity * np.array(colour) + (1 - opacity) * shown
    red, green, blue = shown.tolist()
    return red, green, blue
