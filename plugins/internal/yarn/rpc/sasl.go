package rpc

import (
	"fmt"
	"slices"
)

// mechanism is the client's half of one SASL exchange.
type mechanism interface {
	// name is Hadoop's method and SASL's mechanism, such as "TOKEN/DIGEST-MD5".
	name() string
	// respond answers a challenge. The first is the one in the offer.
	respond(offer *Sasl_Offer, challenge []byte) ([]byte, error)
	// finish checks the server's last word, and returns the security layer that
	// was agreed on, if any.
	finish(proof []byte) (layer, error)
}

const maxSaslRounds = 8

func (c *conn) authenticate(auth mechanism) error {
	reply, err := c.exchange(&Sasl{State: Sasl_STATE_NEGOTIATE.Enum()})
	if err != nil {
		return err
	}
	var offered []string
	for _, offer := range reply.Offers {
		offered = append(offered, offer.GetMethod()+"/"+offer.GetMechanism())
	}
	chosen := slices.Index(offered, auth.name())
	if chosen < 0 {
		return fmt.Errorf("usher authenticates with %s, but Hadoop offers only %q", auth.name(), offered)
	}

	// The offer goes back as it came, but for its challenge.
	offer := reply.Offers[chosen]
	challenge := offer.Challenge
	offer.Challenge = nil
	request := &Sasl{State: Sasl_STATE_INITIATE.Enum(), Offers: []*Sasl_Offer{offer}}
	for range maxSaslRounds {
		if request.Token, err = auth.respond(offer, challenge); err != nil {
			return err
		}
		if reply, err = c.exchange(request); err != nil {
			return err
		}
		if reply.GetState() == Sasl_STATE_SUCCESS {
			layer, err := auth.finish(reply.Token)
			if layer != nil {
				c.stream = &protected{carrier: &conn{stream: c.stream, clientID: c.clientID}, layer: layer}
			}
			return err
		}
		request, challenge = &Sasl{State: Sasl_STATE_RESPONSE.Enum()}, reply.Token
	}
	return fmt.Errorf("authentication with %s did not end", auth.name())
}

func (c *conn) exchange(request *Sasl) (*Sasl, error) {
	if err := c.deliver(saslCallID, request); err != nil {
		return nil, err
	}
	reply := new(Sasl)
	return reply, c.receive(saslCallID, reply)
}
