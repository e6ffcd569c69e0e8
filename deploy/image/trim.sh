#!/usr/bin/env bash
# Takes out of a virtual environment, installed with --no-compile, what no heattrail command uses.
set -euo pipefail
python="$1/bin/python"
cd "$1"/lib/python3*/site-packages

# hf_xet only speeds up downloads from the model hub, which work without it.
"$python" -m pip uninstall --quiet --yes setuptools hf_xet
# The runtime once more, for C programs; ExifTool; and codecs that no TIFF or PNG holds.
rm -rf onnxruntime/capi/libonnxruntime.so* onnxruntime/{transformers,tools,quantization} \
    flirpy/bin onnx/backend/test numpy/f2py matplotlib/mpl-data/sample_data \
    imagecodecs/_{avif,sz3,pcodec}.* imagecodecs.libs/lib{aom,avif,SZ3c,cpcodec}-*
find . -type d \( -name tests -o -name __pycache__ \) -prune -exec rm -r {} +
find . -type f -regex '.*\.\(a\|c\|cc\|cpp\|h\|po\|pxd\|pyx\)' -delete
# The libraries that wheels bundle have been patched, and no longer load once they are stripped.
find . -type f -name '*.so' -not -path '*.libs/*' -not -path './libusb/*' \
    -exec strip --strip-unneeded {} +

# Bytecode is stored for what the service and its workers import.
PYTHONDONTWRITEBYTECODE= "$python" -c '
import heattrail_tools.cli.main, heattrail_service.server, heattrail_service.worker.__main__
import av, onnxruntime, tifffile'
# A new release of a library may need what was removed. Then the build fails here.
"$python" -B -c '
import apprise, imagecodecs, onnx, heattrail, heattrail_tools.outputs.plot, numpy
for codec in "png", "deflate", "lzw", "zstd", "jpeg8", "jpeg2k", "jpegls", "jpegxl", "lerc", "webp":
    assert getattr(imagecodecs, codec.upper()).available, codec
heattrail.Engine("thermal", fps=30).step(numpy.zeros((120, 160), "uint8"))'
