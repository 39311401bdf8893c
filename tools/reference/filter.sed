# What Doxygen sees of a public header. Line numbers stay as they are.

# It would skip the functions of a file that has no comment of its own.
1s|^|/** @file */ |

# Buffer and Slice have public members from a base in `detail`, which is otherwise left out.
s|^namespace detail {  // The reference shows this\.$|namespace base {|
s|detail::Elements|base::Elements|

# A defaulted copy, move or comparison needs no words.
/\(&[a-z ]*)\|operator==\).* = default;$/s|$| ///< Defaulted.|

# Apart from the comment that follows it, so that its first sentence becomes each member's summary.
s|/// @{$|/** @{ */|
