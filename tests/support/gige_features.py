"""GenICam descriptions for Aravis's fake camera. They store values, and change no pixel.

A feature is a number, a list of entries with the present one first, or XML of its own.
"""

MONO8, MONO16 = 0x01080001, 0x01100007
FFC_REGISTER = 0x8000  # spare memory, so that a command outlasts the connection that gave it
_ACQUISITION, _PIXEL_FORMAT, _STREAM_ADDRESS = 0x124, 0x128, 0xD18
# What the fake really acts on.
_REGISTERS = {
    "Width": 0x100,
    "Height": 0x104,
    "FakeFormat": _PIXEL_FORMAT,
    "FakeAcquiring": _ACQUISITION,
    "FakeFfc": FFC_REGISTER,
}


def register(address, order="BigEndian"):
    return (
        f'<IntReg Name="{{name}}"><Address>{address:#x}</Address><Length>4</Length>'
        "<AccessMode>RW</AccessMode><pPort>Device</pPort><Cachable>NoCache</Cachable>"
        f"<Sign>Unsigned</Sign><Endianess>{order}</Endianess></IntReg>"
    )


def command(target, value):
    return (
        f'<Command Name="{{name}}"><pValue>{target}</pValue>'
        f"<CommandValue>{value}</CommandValue></Command>"
    )


def enumeration(entries, holder):
    listed = "".join(
        f'<EnumEntry Name="{entry}"><Value>{value}</Value></EnumEntry>'
        for entry, value in entries.items()
    )
    return f'<Enumeration Name="{{name}}">{listed}{holder}</Enumeration>'


def pixel_formats(**codes):
    return enumeration(codes, "<pValue>FakeFormat</pValue>")


def stuck(*entries):
    """An enumeration that takes every write, and stays at its first entry."""
    return (
        enumeration({entry: i for i, entry in enumerate(entries)}, "<pValue>{name}Stuck</pValue>")
        + '<IntConverter Name="{name}Stuck"><FormulaTo>0</FormulaTo><FormulaFrom>0</FormulaFrom>'
        '<pValue>{name}Sink</pValue></IntConverter><Integer Name="{name}Sink"><Value>0</Value>'
        "</Integer>"
    )


REVERSED_STREAM_ADDRESS = register(_STREAM_ADDRESS, "LittleEndian")
GAIN_IN_THOUSANDTHS = {
    "J1Stored": 20492,
    "J1": '<Converter Name="{name}"><FormulaTo>FROM*1000</FormulaTo>'
    "<FormulaFrom>TO/1000</FormulaFrom><pValue>J1Stored</pValue></Converter>",
}

GENERIC = {
    **{name: register(address) for name, address in _REGISTERS.items()},
    "GevSCDA": register(_STREAM_ADDRESS),
    "PixelFormat": pixel_formats(Mono8=MONO8, Mono16=MONO16),
    "AcquisitionStart": command("FakeAcquiring", 1),
    "AcquisitionStop": command("FakeAcquiring", 0),
    "PayloadSize": '<IntSwissKnife Name="{name}"><pVariable Name="W">Width</pVariable>'
    '<pVariable Name="H">Height</pVariable><Formula>2*W*H</Formula></IntSwissKnife>',
}

AX5 = GENERIC | {
    # The fake draws nothing in Mono14, so its Mono16 stands in, with bits 14 and 15 in use.
    "PixelFormat": pixel_formats(Mono8=MONO8, Mono14=MONO16),
    "CMOSBitDepth": ["bit8bit", "bit14bit"],
    "DigitalOutput": ["Off", "Unused", "bit8bit", "bit14bit"],
    "SensorGainMode": ["HighGainMode", "LowGainMode"],
    "TemperatureLinearMode": ["Off", "On"],
    "TemperatureLinearResolution": ["Low", "High"],
    "SensorVideoStandard": ["NTSC30HZ", "PAL25Hz"],
    "NUCAction": command("FakeFfc", 1),
    "R": 366545,
    "B": 1428.0,
    "F": 1.0,
    "O": -342.0,
}


def converted(feature, register, stored, formula):
    """A float that a formula makes of a whole number, as a FLIR A35 describes its settings."""
    return {
        register: stored,
        feature: '<Float Name="{name}"><pValue>{name}ValConv</pValue></Float>'
        '<Converter Name="{name}ValConv"><FormulaTo>FROM</FormulaTo>'
        f"<FormulaFrom>{formula}</FormulaFrom><pValue>{register}</pValue></Converter>",
    }


ROUNDED_KELVIN = "ROUND((TO &gt; 32767 ? TO - 65536 : TO) / 100, 0) + 273"
A35 = AX5 | {
    **converted("B", "BInternalReg", 1_428_700, "TO / 1000"),
    **converted("F", "FInternalReg", 1900, "TO / 1000"),
    **converted("O", "OInternalReg", -342_500, "TO * 0.001"),
    **converted("ObjectEmissivity", "EmissInternalReg", 6144, "TO * 0.000122070312"),
    **converted("WindowTransmission", "WindowTaoInternalReg", 7168, "TO * 0.000122070312"),
    **converted("AtmosphericTransmission", "AtmTaoInternalReg", 7680, "TO * 0.000122070312"),
    **converted("ReflectedTemperature", "ReflectedTempInternalReg", 65_536 - 1050, ROUNDED_KELVIN),
    **converted("WindowTemperature", "WindowTempInternalReg", 3525, ROUNDED_KELVIN),
    **converted("AtmosphericTemperature", "AtmTempInternalReg", -500, ROUNDED_KELVIN),
    "SensorVideoStandard": ["NTSC30HZ", "PAL25Hz", "NTSC60HZ"],
    "SensorVideoStandardNTSC60HZAvailExpr": '<IntSwissKnife Name="{name}"><Formula>1 = 4</Formula>'
    "</IntSwissKnife>",
}

A700 = GENERIC | {
    "IRFormat": ["Radiometric", "TemperatureLinear100mK", "TemperatureLinear10mK"],
    "IRFrameRate": ["Rate30Hz", "Rate60Hz", "Rate15Hz", "Rate7Hz"],
    "ImageMode": ["MSX", "Thermal"],
    "CurrentCase": 1,
    "QueryCase": 0,
    "QueryCaseHighLimit": '<SwissKnife Name="{name}"><pVariable Name="C">QueryCase</pVariable>'
    "<Formula>(C = 2) ? 1273.15 : 523.15</Formula></SwissKnife>",
    "NUCAction": command("FakeFfc", 1),
    # As published for an A70.
    "R": 22474.88,
    "B": 1520.0,
    "F": 1.05,
    "J0": 19896,
    "J1": 20.4925,
    "ObjectEmissivity": 0.95,
    "ReflectedTemperature": 293.15,
}


def description(features):
    """Features that are None are left out."""
    nodes = []
    for name, feature in features.items():
        if isinstance(feature, list):
            feature = enumeration({e: i for i, e in enumerate(feature)}, "<Value>0</Value>")
        elif isinstance(feature, int | float):
            kind = "Integer" if isinstance(feature, int) else "Float"
            feature = f'<{kind} Name="{{name}}"><Value>{feature}</Value></{kind}>'
        if feature is not None:
            nodes.append(feature.format(name=name))
    return (
        '<?xml version="1.0" encoding="utf-8"?><RegisterDescription ModelName="Fake" '
        'VendorName="Aravis" SchemaMajorVersion="1" SchemaMinorVersion="0" '
        f'xmlns="http://www.genicam.org/GenApi/Version_1_0">{"".join(nodes)}<Port Name="Device"/>'
        "</RegisterDescription>"
    )
