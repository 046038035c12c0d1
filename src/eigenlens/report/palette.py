"""The colours and markers of all figures."""

# Okabe and Ito's colours, then Paul Tol's; both sets were made for colour-blind readers.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#332288", "#882255", "#999933", "#222222"),
)
BLUE, RED = COLOURS[:2]
INK, MUTED, FAINT, RULE, PAPER = "#1f2933", "#5b6672", "#b4bcc5", "#dde1e6", "#ffffff"
# What a dark page uses for the colours that would be lost on it, or would glare.
ON_DARK = {
    INK: "#e4e8ed",
    MUTED: "#a3adb8",
    FAINT: "#66717d",
    RULE: "#333c46",
    PAPER: "#14181d",
    BLUE: "#3d9be0",
    COLOURS[5]: "#a8e0ff",
    COLOURS[6]: "#9585f0",
    COLOURS[7]: "#d9487f",
    COLOURS[9]: "#dddddd",
}
# Seven against ten colours, so that no two groups share both. The cross marks rows left out.
MARKERS = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "pentagon")

# Colour scales, from low to high.
SIGNED = ("#003a5c", BLUE, PAPER, RED, "#6e2f00")
VIRIDIS = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
