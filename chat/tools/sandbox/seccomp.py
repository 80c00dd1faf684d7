"""The system calls that the sandbox refuses, since its namespaces do not contain them."""

import errno
import socket
import struct

# A machine's number in linux/audit.h, and its column below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
SOCKET = (41, 198)
FAMILIES = (socket.AF_INET, socket.AF_INET6, 1)  # 1 is AF_UNIX. AF_VSOCK, for one, would get out
# By the error that they give.
CALLS: dict[int, dict[str, tuple[int, int | None]]] = {
    errno.ENOSYS: {
        # Memory that belongs to no process, and so would not be counted.
        "memfd_create": (319, 279),
        "memfd_secret": (447, 447),
        "shmget": (29, 194),
        "semget": (64, 190),
        "msgget": (68, 186),
        # The server's keyrings, and the kernel's log.
        "add_key": (248, 217),
        "request_key": (249, 218),
        "keyctl": (250, 219),
        "syslog": (103, 116),
        # Ways round this filter, and into the kernel.
        "io_uring_setup": (425, 425),
        "bpf": (321, 280),
        "perf_event_open": (298, 241),
        "userfaultfd": (323, 282),
        "ptrace": (101, 117),
    },
    # Under a server that runs as root, the code owns the machine's /dev/null and could change its
    # mode. These two answers leave shutil.copy working.
    errno.EOPNOTSUPP: {
        "setxattr": (188, 5),
        "lsetxattr": (189, 6),
        "fsetxattr": (190, 7),
        "setxattrat": (463, 463),
    },
    0: {"chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452)},
}

LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16  # offsets in seccomp_data
ALLOW, FAIL, KILL = 0x7FFF0000, 0x00050000, 0x80000000
X32 = 0x40000000  # from here on, the same calls have other numbers


def program(machine: str) -> bytes:
    """Classic BPF. Each step is an operation, the steps to skip if true and if false, a value."""
    architecture, column = MACHINES[machine]
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, KILL)]
    steps += [(LOAD, 0, 0, NUMBER), (IF_AT_LEAST, 0, 1, X32), (RETURN, 0, 0, KILL)]
    for error, calls in CALLS.items():
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                steps += [(IF_EQUAL, 0, 1, number), (RETURN, 0, 0, FAIL | error)]
    steps += [(IF_EQUAL, 1, 0, SOCKET[column]), (RETURN, 0, 0, ALLOW), (LOAD, 0, 0, FIRST_ARGUMENT)]
    for family in FAMILIES:
        steps += [(IF_EQUAL, 0, 1, family), (RETURN, 0, 0, ALLOW)]
    steps.append((RETURN, 0, 0, FAIL | errno.EAFNOSUPPORT))
    return b"".join(struct.pack("=HBBI", *step) for step in steps)
