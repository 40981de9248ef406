package nlb

const noALPN = "None"

type mapping struct{ zone string }
