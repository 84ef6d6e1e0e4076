// Left alone, the libraries' streams send about as many packets of their own as they are given.
// Those would take a quarter of a thin uplink while a heavy play comes in.

import type { Stream } from "@libp2p/interface";
import { StreamState, YamuxStream } from "@libp2p/yamux/stream";
import { Uint8ArrayList } from "uint8arraylist";

/** A quarter of yamux's least window. */
const creditStep = 64 << 10;

/** The part of webrtc-direct's stream that hands a message to its data channel. */
interface DirectStream {
  _sendMessage(pieces: Uint8ArrayList): void;
}

/** Keeps a stream from sending packets that say nothing. */
export function spare(stream: Stream): void {
  if (stream instanceof YamuxStream) creditInSteps(stream);
  else if ("_sendMessage" in stream) sendWhole(stream as DirectStream);
}

/** yamux answers every frame with credit for its bytes, also a frame that is only a receipt. */
function creditInSteps(stream: YamuxStream): void {
  const handle = stream.handleData.bind(stream), credit = stream.sendWindowUpdate.bind(stream);
  let owed = 0;
  stream.handleData = (frame) => {
    owed += frame.header.length;
    handle(frame);
  };
  stream.sendWindowUpdate = () => {
    if (owed < creditStep && stream.state === StreamState.Established) return;
    owed = 0;
    credit();
  };
}

/** webrtc-direct sends a message's length in a packet of its own. */
function sendWhole(stream: DirectStream): void {
  const send = stream._sendMessage.bind(stream);
  stream._sendMessage = (pieces) => send(new Uint8ArrayList(pieces.subarray()));
}
