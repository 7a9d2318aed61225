"""What may be asked for by name. It imports nothing, so that the command's help is quick."""

PRESETS = ("trbo-equal", "tnn-dct", "snn", "kbr", "wstnn", "htnn-dct", "tctv", "smooth")
METHODS = ("auto", "trbo", *PRESETS)
KINDS = ("number", "positive", "angle", "intermittent", "cumulative", "category")
EFFORTS = ("quick", "normal", "best")
