# Copies a manual page, replacing the list after each `.\" flags of COMMAND` with that command's
# help. `make man` runs it, with the program's path in the variable cairs.

function escape(text) {
    gsub(/\\/, "\\e", text)
    return text
}

function list_flags(name,    help, line, head, words, listing) {
    print ".Bl -tag -width Ds"
    help = cairs " " name " --help"
    while ((help | getline line) > 0) {
        if (!listing) {
            listing = line == "Flags:"
            continue
        }
        if (match(line, /^  (-.,|   ) --[^ ]+( [^ ]+)*/)) {
            head = substr(line, 7, RLENGTH - 6)
            printf ".It %s", line ~ /^  -/ ? "Fl " substr(line, 4, 1) " , " : ""
            line = substr(line, RLENGTH + 1)
            if (sub(/ /, head ~ /\|/ ? " Cm " : " Ar ", head))
                gsub(/\|/, " | ", head)
            print "Fl " escape(substr(head, 2))
        }
        sub(/^ +/, "", line)
        if (line != "")
            print (line ~ /^[.']/ ? "\\&" : "") escape(line)
    }
    if (close(help) != 0 || !listing)
        exit 1
    print ".El"
}

replacing {
    replacing = $0 != ".El"
    next
}

{ print }

/^\.\\" flags of / {
    list_flags(substr($0, 14))
    replacing = 1
}
