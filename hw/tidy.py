"""Make the Verilog that Yosys writes fit to read, without changing what it does."""

import re
from collections import Counter

# IEEE 1800-2017 annex B, which includes the words of Verilog-2005, and the words that Icarus adds.
RESERVED = frozenset(
    """accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
    begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class
    clocking cmos config const constraint context continue cover covergroup coverpoint cross deassign default
    defparam design disable dist do edge else end endcase endchecker endclass endclocking endconfig
    endfunction endgenerate endgroup endinterface endmodule endpackage endprimitive endprogram endproperty
    endsequence endspecify endtable endtask enum event eventually expect export extends extern final
    first_match for force foreach forever fork forkjoin function generate genvar global highz0 highz1 if iff
    ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input inside
    instance int integer interconnect interface intersect join join_any join_none large let liblist library
    local localparam logic longint macromodule matches medium modport module nand negedge nettype new
    nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge
    primitive priority program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
    pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on release
    repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until
    s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve specify specparam
    static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table
    tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior
    trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual
    void wait wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal xnor
    xor""".split()  # noqa: SIM905
)

_NAME = re.compile(r"(?<![\w'$])[A-Za-z_]\w*")
_ESCAPED = re.compile(r"\\(\S+) ")
_WIRE = re.compile(r"  wire (?:signed )?(?:\[-?\d+:\d+\] )?(\w+);")
_ASSIGN = re.compile(r"  assign (\w+) = (.*);")
_MODULE = re.compile(r"^module .*?^endmodule\n", re.M | re.S)


def tidy(verilog: str) -> str:
    # Yosys makes each `always @*` read a register that changes at time 0. In SystemVerilog mode an
    # initialiser raises no event, so Icarus would leave outputs at X; an `initial` block does raise one.
    verilog = re.sub(r"reg (\\\$auto\$verilog_backend\S+) += 0;", r"reg \1 ;\n  initial \1 = 0;", verilog)
    verilog = re.sub(r"\\\$auto\$verilog_backend\S+ ", r"\\time_zero ", verilog)
    # Attributes of wires only repeat what their drivers say, and must not outlive a wire that is dropped.
    verilog = re.sub(r"^(?:  \(\* .* \*\)\n)+(?=  wire )", "", verilog, flags=re.M)
    modules = _MODULE.findall(_plain_names(verilog))
    return "\n".join(_with_unsigned_addresses(_without_unread_wires(module)) for module in modules)


def _plain_names(verilog: str) -> str:
    """Turn escaped names such as `\\$12` and `\\sum$3` into `t12` and `sum_3`."""
    taken = set(_NAME.findall(_ESCAPED.sub(" ", verilog))) | RESERVED
    names: dict[str, str] = {}

    def plain(match: re.Match[str]) -> str:
        if match[1] not in names:
            name = re.sub(r"\W+", "_", re.sub(r"^\$(?=\d)", "t", match[1])).strip("_")
            while name in taken or not _NAME.fullmatch(name):
                name = f"{name}_" if name in taken else f"_{name}"
            taken.add(name)
            names[match[1]] = name
        return names[match[1]]

    return _ESCAPED.sub(plain, verilog)


def _with_unsigned_addresses(module: str) -> str:
    """Yosys may name a memory's address by a signed wire, which Verilog would take as negative."""
    signed = set(re.findall(r"\bsigned (?:\[\S+\] )?(\w+)", module))
    return re.sub(
        r"\[(\w+)\]", lambda found: f"[$unsigned({found[1]})]" if found[1] in signed else found[0], module
    )


def _without_unread_wires(module: str) -> str:
    """Drop the wires that Amaranth adds only to name fields and aliases in a waveform."""
    lines = module.splitlines()
    uses = Counter(_NAME.findall(module))
    declared = {found[1]: index for index, line in enumerate(lines) if (found := _WIRE.fullmatch(line))}
    assigned = {found[1]: index for index, line in enumerate(lines) if (found := _ASSIGN.fullmatch(line))}
    suspects = list(declared)
    while suspects:
        name = suspects.pop()
        if name in declared and uses[name] == 1 + (name in assigned):
            lines[declared.pop(name)] = ""
            if name in assigned:
                read = _NAME.findall(lines[assigned[name]].partition("=")[2])
                uses.subtract(read)
                suspects += read
                lines[assigned[name]] = ""
    return "".join(f"{line}\n" for line in lines if line)
